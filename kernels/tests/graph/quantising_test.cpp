// Quantised graphs as the importer writes them: the steps that they become, and their outputs.
#include "kernels/backends/devices.hpp"
#include "kernels/graph/evaluate.hpp"
#include "kernels/graph/fusions.hpp"
#include "kernels/graph/half_math.hpp"
#include "kernels/graph/passes.hpp"
#include "kernels/graph/plan.hpp"
#include "kernels/tests/expect.hpp"
#include "kernels/tests/graph/builder.hpp"
#include "kernels/verify/network_operands.hpp"

using namespace hone;
using namespace hone::internal;

namespace {

// Every scale is a power of two, so both forms of a graph are exact, ties and all.
struct Quantising : GraphBuilder {
  struct Coding {
    float scale = 1.0F / 32;
    float zero_point = 100;
    DataType dtype = DataType::u8;
  };

  Shaped dequantised(const Shaped& bytes, const Shaped& scale, const Shaped& zero_point,
                     DataType dtype) {
    return step(
        fmt::format("pointwise {{}} expr=(x-z)*y types={0}+f32+{0} to=f32", to_string(dtype)),
        {bytes, scale, zero_point});
  }

  Shaped rounded(const Shaped& real, Coding by) {
    const Shaped scale = scalar(by.scale, real.shape.size());
    const Shaped zero = constant(scale.shape, by.dtype, {by.zero_point});
    const char* bounds = by.dtype == DataType::u8 ? "0,255" : "-128,127";
    const std::string line =
        fmt::format("pointwise {{}} expr=clip(round(x/y)+z,{0}) types=f32+f32+{1} to={1}", bounds,
                    to_string(by.dtype));
    return dequantised(step(line, {real, scale, zero}), scale, zero, by.dtype);
  }
  Shaped rounded(const Shaped& real) { return rounded(real, {}); }

  // With a scale for each place along `axis`.
  Shaped weights(const Shape& shape, Index axis, DataType dtype = DataType::i8,
                 float zero_point = 0) {
    std::vector<float> bytes(element_count(shape));
    for (std::size_t i = 0; i < bytes.size(); ++i)
      bytes[i] = static_cast<float>(i * 37 % 101) - (dtype == DataType::i8 ? 50 : -78);
    Shape along(shape.size(), 1);
    std::vector<float> scales(along[axis] = shape[axis], 1.0F / 128);
    for (std::size_t i = 0; i < scales.size(); i += 2) scales[i] /= 2;
    return dequantised(constant(shape, dtype, bytes), constant(along, DataType::f32, scales),
                       constant(along, dtype, std::vector(scales.size(), zero_point)), dtype);
  }

  Shaped conv(const Shaped& from, Index out = 8) {
    return step(fmt::format("conv {{}} out={} kernel=3 pad=1", out), {from},
                {weights({out, from.shape[1], 3, 3}, 0)});
  }

  // The steps between the first quantising and the last dequantising.
  std::string inner_steps(const Shaped& output) {
    const Graph graph = finish({output});
    Graph optimised = optimise(graph);
    check_same_outputs(graph, optimised);
    for (const Layout layout : {Layout::nchw, Layout::nhwc})
      check_network(graph, *must(open_device(Backend::cpu, {.threads = 2})), layout);
    check_network(graph, *must(open_device(Backend::gles)), Layout::nhwc);
    std::erase_if(optimised.steps, [&](const Step& each) {
      return each.problem.op().name == "pointwise" &&
             (each.inputs[0] == optimised.inputs[0].tensor ||
              each.outputs[0] == optimised.outputs[0].tensor);
    });
    return steps_text(optimised);
  }

  Shaped image = input({1, 4, 6, 6});
  Shaped x = rounded(image);
};

const std::string kQuantisedConv = "conv input=1x4x6x6 out=8 kernel=3 pad=1";

}  // namespace

BOOST_FIXTURE_TEST_SUITE(quantising, Quantising)

BOOST_AUTO_TEST_CASE(a_conv_takes_in_a_clamp_and_a_change_of_type) {
  BOOST_TEST(inner_steps(rounded(pointwise("relu(x)", {conv(x)}), {1.0F / 16, -3, DataType::i8})) ==
             kQuantisedConv + " act=relu to=i8 dtype=u8");
}

BOOST_AUTO_TEST_CASE(a_function_of_a_byte_is_a_table_in_the_epilogue) {
  const Shaped sums = rounded(conv(x));
  const Shaped gate = rounded(pointwise("sigmoid(x)", {sums}), {1.0F / 256, 0});
  BOOST_TEST(inner_steps(rounded(pointwise("x*y", {sums, gate}), {1.0F / 64, 20})) ==
             kQuantisedConv + " table=1 dtype=u8");
}

BOOST_AUTO_TEST_CASE(a_clamp_of_the_bytes_themselves_is_no_activation) {
  const Shaped sums = conv(x);
  const Shaped bytes = step("pointwise {} expr=clip(round(x/y)+z,0,255) types=f32+f32+u8 to=u8",
                            {sums, scalar(0.125), constant({1, 1, 1, 1}, DataType::u8, {9})});
  const Shaped least = step("pointwise {} expr=max(x,12) dtype=u8", {bytes});
  BOOST_TEST(inner_steps(step("pointwise {} expr=x types=u8 to=f32", {least}))
                 .starts_with(kQuantisedConv + " dtype=u8\n"));
}

BOOST_AUTO_TEST_CASE(adds_pools_and_movement_stay_in_bytes) {
  const Shaped first = rounded(conv(x, 4), {1.0F / 16, 7});
  const Shaped sum = rounded(step("add {}", {x, first}), {1.0F / 8, 120});
  const Shaped largest = rounded(step("pool {} kernel=2 stride=2", {sum}), {1.0F / 8, 120});
  const Shaped larger = step("resize {} output=6 mode=nearest", {largest});
  const Shaped both = rounded(step("concat {} axis=1", {larger, first}), {1.0F / 8, 120});
  const Shaped padded =
      rounded(step("pad {} before=0x0x1x1 after=0x0x1x1", {both}), {1.0F / 8, 120});
  BOOST_TEST(inner_steps(rounded(step("reduce {} axes=2x3 mode=mean", {padded}))) ==
             "conv input=1x4x6x6 out=4 kernel=3 pad=1 dtype=u8\nadd input=1x4x6x6 dtype=u8\n"
             "pool input=1x4x6x6 kernel=2 stride=2 dtype=u8\ngather input=1x4x3x3 indices=6 axis=3 "
             "dtype=u8\n"
             "gather input=1x4x3x6 indices=6 axis=2 dtype=u8\ntable input=1x4x6x6 dtype=u8\n"
             "concat input=1x4x6x6+1x4x6x6 axis=1 dtype=u8\n"
             "pad input=1x8x6x6 before=0x0x1x1 after=0x0x1x1 value=120 dtype=u8\n"
             "pool input=1x8x8x8 mode=average dtype=u8");
}

BOOST_AUTO_TEST_CASE(an_add_joins_the_product_on_either_side) {
  const Shaped start = rounded(conv(x, 4));
  const Shaped first =
      rounded(step("add {}", {start, rounded(conv(start, 4), {1.0F / 16, 7})}), {1.0F / 8, 120});
  const Shaped last =
      rounded(pointwise("relu(x)", {step("add {}", {rounded(conv(first, 4)), first})}));
  const Graph graph = finish({last});
  const auto device = must(open_device(Backend::cpu));
  check_network(graph, *device, Layout::nhwc);
  const Graph fused = fuse(lay_out(optimise(graph)), [](const auto&...) { return true; });
  const std::string steps = steps_text(fused);
  BOOST_TEST_INFO_SCOPE(steps);
  BOOST_TEST(steps.find("add=1 layout") < steps.find("add=1 add_act=relu"));
  BOOST_TEST(steps.find("add input") == std::string::npos);
}

BOOST_AUTO_TEST_CASE(weights_may_be_unsigned_transposed_or_shared_among_groups) {
  const Shaped wide = rounded(step("deconv {} out=6 groups=2 kernel=2", {x},
                                   {weights({4, 3, 2, 2}, 1, DataType::u8, 128)}));
  const Shaped matrix = step("permute {} order=1x0", {weights({5, 7}, 0, DataType::u8, 120)});
  const Shaped rows = step("gemm m=42 n=5 k=7", {wide}, {matrix});
  BOOST_TEST(inner_steps(pointwise("relu(x)", {pointwise("x+y", {rows, constant({5})})})) ==
             "deconv input=1x4x6x6 out=6 kernel=2 groups=2 dtype=u8\ngemm m=42 n=5 k=7 act=relu "
             "to=f32 asymmetric=1 dtype=u8");
}

BOOST_AUTO_TEST_CASE(scales_along_the_inputs_leave_a_product_in_floats) {
  const Shaped sums = step("conv {} out=4 kernel=1", {x}, {weights({4, 4, 1, 1}, 1)});
  BOOST_TEST(inner_steps(rounded(sums)).find("conv input=1x4x6x6 out=4 kernel=1\n") !=
             std::string::npos);
}

BOOST_AUTO_TEST_CASE(another_calibration_keeps_the_structure) {
  const auto structure = [](Coding by) {
    Quantising own;
    return structure_of(optimise(own.finish(
        {own.rounded(own.step("softmax {} axis=1", {own.rounded(own.conv(own.x), by)}), by)})));
  };
  BOOST_TEST(structure({0.25, 3}) == structure({0.03, 200}));
}

BOOST_AUTO_TEST_CASE(outputs_are_held_to_the_noise_of_rounding) {
  const Graph graph = finish({rounded(conv(rounded(conv(x), {1.0F / 8}), 4), {1.0F / 4})});
  const std::vector<Bytes> inputs = seeded_inputs(graph);
  const std::vector<Bytes> expected = must(evaluate(graph, inputs));
  const std::vector<Bytes> noisy =
      must(evaluate(with_rounding_noise(graph).value_or(graph), inputs));
  std::vector<float> values = decode(expected[0], DataType::f32);
  values[0] += 0.25;
  BOOST_TEST(compare_outputs(graph, {encode(values, DataType::f32)}, expected, noisy).ok());
  for (float& value : values) value += 0.5;
  BOOST_TEST(!compare_outputs(graph, {encode(values, DataType::f32)}, expected, noisy).ok());
}

BOOST_AUTO_TEST_CASE(half_math_is_for_products_of_floats_that_the_plan_leaves_so) {
  const Shaped first = step("conv {} out=4 kernel=1", {conv(x)});
  const Graph graph =
      with_math(optimise(finish({step("conv {} out=2 kernel=1", {first})})), DataType::f16);
  BOOST_CHECK(half_math_steps(graph) == (std::set<Index>{2, 3}));
  const NetworkPlan plan = NetworkPlan::parse(NetworkPlan{.in_f32 = {2}}.text());
  BOOST_CHECK(half_math_steps(kept_in_f32(graph, plan.in_f32)) == std::set<Index>{3});
}

BOOST_AUTO_TEST_SUITE_END()
