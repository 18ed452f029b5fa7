// The checker is only worth its name if it catches wrong kernels.
#include <cmath>
#include <functional>

#include "kernels/backends/cpu/memory.hpp"
#include "kernels/backends/devices.hpp"
#include "kernels/core/syntax.hpp"
#include "kernels/tests/expect.hpp"
#include "kernels/verify/fixture.hpp"

using namespace hone;
using namespace hone::internal;

namespace {

constexpr Index kRows = 3000;

struct Pointers {
  float* input;
  float* output;
  float* workspace;
};

// A right kernel for `gemm m=3000 n=1 k=1 act=relu`, but for what `fault` does after it.
class Faulty final : public Kernel {
 public:
  Faulty(float weight, std::function<void(Pointers)> fault, Index skipped_row)
      : weight_(weight), fault_(std::move(fault)), skipped_row_(skipped_row) {}

  Status run(const Arguments& arguments) override {
    const auto floats = [](BufferView view) {
      return reinterpret_cast<float*>(cpu::address_of(view));
    };
    const Pointers at{floats(arguments.inputs[0]), floats(arguments.outputs[0]),
                      floats(arguments.workspace)};
    for (Index i = 0; i < kRows; ++i) {
      at.output[i] = std::fmax(i == skipped_row_ ? at.output[i] : at.input[i] * weight_, 0.0F);
    }
    fault_(at);
    return {};
  }

 private:
  float weight_;
  std::function<void(Pointers)> fault_;
  Index skipped_row_;
};

struct Bench {
  Problem problem = must(parse_problem("gemm m=3000 n=1 k=1 act=relu"));
  std::unique_ptr<Device> device = must(open_device(Backend::cpu));
  Operands operands{encode(std::vector<float>(kRows, -1), DataType::f32),
                    encode(std::vector<float>{2}, DataType::f32),
                    {}};
  Fixture fixture = must(Fixture::create(problem, *device, operands));

  Prepared prepare(std::function<void(Pointers)> fault, Index skipped_row = -1) const {
    return {std::make_unique<Faulty>(2, std::move(fault), skipped_row),
            problem,
            {},
            {.workspace = 16},
            device->info()};
  }

  Status check(std::function<void(Pointers)> fault, Index skipped_row = -1, double products = 1e9) {
    Prepared prepared = prepare(std::move(fault), skipped_row);
    return fixture.check(prepared, Reference(problem, operands, products)).status();
  }
};

}  // namespace

BOOST_FIXTURE_TEST_SUITE(verification, Bench)

BOOST_AUTO_TEST_CASE(the_tolerance_is_a_ten_thousandth_of_the_scale_before_the_activation) {
  BOOST_TEST(check([](Pointers at) { at.output[7] = 1.9e-4F; }).ok());
  expect_error(check([](Pointers at) { at.output[7] = 2.1e-4F; }), Code::wrong_output, "[7][0]");
  expect_error(check([](Pointers at) { at.output[7] = NAN; }), Code::wrong_output, "nan");
}

BOOST_AUTO_TEST_CASE(an_unwritten_output_shows_through_an_activation_even_when_sampling) {
  expect_error(check([](Pointers) {}, 5), Code::wrong_output, "[5][0]");
  expect_error(check([](Pointers) {}, 5, 10), Code::wrong_output, "element 5");
}

BOOST_AUTO_TEST_CASE(reading_the_workspace_before_writing_it_is_caught) {
  expect_error(check([](Pointers at) { at.output[0] += 0 * at.workspace[0]; }), Code::wrong_output,
               "[0][0]");
}

BOOST_AUTO_TEST_CASE(stray_writes_are_caught_and_leave_the_fixture_usable) {
  expect_error(check([](Pointers at) { at.output[kRows] = 0; }), Code::wrong_output,
               "after the out");
  expect_error(check([](Pointers at) { at.workspace[-1] = 0; }), Code::wrong_output,
               "before the wo");
  expect_error(check([](Pointers at) { at.input[1] = 5; }), Code::wrong_output, "wrote to input 0");
  BOOST_TEST(check([](Pointers) {}).ok());
}

BOOST_AUTO_TEST_CASE(a_run_refuses_views_that_are_short_misaligned_or_overlapping) {
  Prepared prepared = prepare([](Pointers) {});
  const Arguments right = must(fixture.arguments(prepared));
  const auto with_output = [&](BufferView output) {
    return prepared.run({right.inputs, {&output, 1}, right.workspace});
  };
  expect_error(with_output({right.outputs[0].buffer, 9000}), Code::bad_input, "needs 12000 bytes");
  expect_error(with_output({right.outputs[0].buffer, 2}), Code::bad_input, "multiple of 4");
  expect_error(with_output(right.inputs[0]), Code::bad_input, "overlaps");
  expect_error(prepared.run({right.inputs, right.outputs}), Code::bad_input, "workspace has no");
}

BOOST_AUTO_TEST_CASE(integers_are_exact_and_nans_and_infinities_have_their_places) {
  const auto passes = [](const char* line, const std::vector<double>& input,
                         const std::vector<double>& output) {
    const Problem own = must(parse_problem(fmt::format("pointwise input=2 expr={}", line)));
    const Reference reference(own, {encode_exactly(input, own.input().dtype)});
    return reference.compare(encode_exactly(output, own.output().dtype)).ok();
  };
  BOOST_TEST(passes("x+1 dtype=i32", {1e9, 0}, {1e9 + 1, 1}));
  BOOST_TEST(!passes("x+1 dtype=i32", {1e9, 0}, {1e9, 1}));
  BOOST_TEST(passes("log(x)", {-1, 0}, {NAN, -HUGE_VAL}));
  BOOST_TEST(!passes("log(x)", {-1, 0}, {0, -HUGE_VAL}));
  BOOST_TEST(!passes("log(x)", {-1, 0}, {NAN, -3e38}));
  BOOST_TEST(!passes("log(x)", {1, 0}, {0.01, -HUGE_VAL}));

  // 0.7f * 10 is just under 7, and rounds to it. Only there may either side of the step do.
  BOOST_TEST(passes("floor(x*10)", {0.7, 0.75}, {7, 7}));
  BOOST_TEST(passes("floor(x*10)", {0.7, 0.75}, {6, 7}));
  BOOST_TEST(!passes("floor(x*10)", {0.7, 0.75}, {7, 8}));
}

BOOST_AUTO_TEST_CASE(inputs_are_drawn_where_an_expression_is_defined) {
  const Problem own = must(parse_problem("pointwise input=99+99 expr=acosh(x)+asin(y)"));
  for (const Inputs inputs : inputs_for(own)) {
    const Operands drawn = random_operands(own, 1, inputs);
    for (const float x : decode(drawn[0], DataType::f32)) BOOST_TEST(x >= 1);
    for (const float y : decode(drawn[1], DataType::f32)) BOOST_TEST(std::abs(y) <= 1);
  }
}

BOOST_AUTO_TEST_CASE(a_long_plain_sum_passes_on_centered_inputs_and_drifts_on_real_ones) {
  const Problem own = must(parse_problem("pool input=1x1x720x1280 mode=global"));
  const auto passes = [&](Inputs inputs) {
    const Operands drawn = random_operands(own, 1, inputs);
    float sum = 0;
    for (const float x : decode(drawn[0], DataType::f32)) sum += x;
    return Reference(own, drawn)
        .compare(encode(std::array{sum / (720 * 1280)}, DataType::f32))
        .ok();
  };
  BOOST_TEST(passes(Inputs::centered));
  BOOST_TEST(!passes(Inputs::constant));
}

BOOST_AUTO_TEST_SUITE_END()
