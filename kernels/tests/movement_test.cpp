// Operands that the property test never draws: wild indices, a lone NaN, and unaligned weights.
#include <algorithm>
#include <cmath>

#include "kernels/backends/devices.hpp"
#include "kernels/core/candidates.hpp"
#include "kernels/core/syntax.hpp"
#include "kernels/tests/expect.hpp"
#include "kernels/verify/fixture.hpp"

using namespace hone;
using namespace hone::internal;

namespace {

// Of each variant's default config.
std::vector<std::vector<float>> results_of_variants(Device& device, const Problem& problem,
                                                    const Operands& operands) {
  const Catalog catalog = builtin_variants();
  const Candidates candidates = must(Candidates::of(catalog, problem, device));
  Fixture fixture = must(Fixture::create(problem, device, operands));
  std::vector<std::vector<float>> results;
  for (const Candidates::Entry& entry : candidates.entries()) {
    const Config config = entry.space.closest({.variant = entry.variant->name}).value();
    Prepared prepared = must(candidates.prepare(config, {}));
    results.push_back(decode(must(fixture.run(prepared))[0], problem.dtype()));
  }
  return results;
}

void check_wild_indices(Backend backend) {
  const std::vector<std::int32_t> indices{INT32_MIN, -4, -3, -1, 1, 3, INT32_MAX};
  const std::span bytes = std::as_bytes(std::span(indices));
  const Operands operands{encode(std::vector<float>{5, 6, 7}, DataType::f32),
                          {bytes.begin(), bytes.end()}};
  const Problem problem = must(parse_problem("gather input=3 indices=7 axis=0"));
  for (const auto& result : results_of_variants(*must(open_device(backend)), problem, operands)) {
    BOOST_TEST(result == (std::vector<float>{5, 5, 5, 7, 6, 7, 7}));
  }
}

void check_lone_nans(Backend backend) {
  const auto device = must(open_device(backend));
  // With a NaN in the middle of each input, so many outputs depend on one.
  for (const auto& [line, reached] :
       {std::pair{"resize input=1x1x3x3 output=5 mode=linear coordinates=align_corners", 3 * 3},
        {"resize input=1x1x3x3 output=5 mode=cubic coordinates=align_corners", 3 * 3},
        {"matmul batch=2 m=5 n=7 k=6", 5 + 7 - 1}}) {
    const Problem problem = must(parse_problem(line));
    Operands operands;
    for (const Operand& input : problem.inputs()) {
      std::vector<float> values(input.elements(), 1);
      values[values.size() / 2] = NAN;
      operands.push_back(encode(values, input.dtype));
    }
    for (const auto& result : results_of_variants(*device, problem, operands)) {
      BOOST_TEST(std::ranges::count_if(result, [](float x) { return std::isnan(x); }) == reached,
                 line);
    }
  }
}

}  // namespace

#define HONE_MOVEMENT_TESTS(suite, backend)                                                \
  BOOST_AUTO_TEST_SUITE(suite)                                                             \
  BOOST_AUTO_TEST_CASE(gathers_within_the_table_whatever_the_indices) {                    \
    check_wild_indices(backend);                                                           \
  }                                                                                        \
  BOOST_AUTO_TEST_CASE(a_nan_reaches_only_the_resized_or_multiplied_outputs_that_use_it) { \
    check_lone_nans(backend);                                                              \
  }                                                                                        \
  BOOST_AUTO_TEST_SUITE_END()

HONE_MOVEMENT_TESTS(on_cpu, Backend::cpu)
HONE_MOVEMENT_TESTS(on_opencl, Backend::opencl)
HONE_MOVEMENT_TESTS(on_gles, Backend::gles)

BOOST_AUTO_TEST_SUITE(on_cpu)

BOOST_AUTO_TEST_CASE(packs_weights_that_lie_at_an_odd_address) {
  const auto device = must(open_device({}));
  const Catalog catalog = builtin_variants();
  const Problem problem = must(parse_problem("conv input=1x5x6x6 out=7 kernel=3 layout=nhwc"));
  const Candidates candidates = must(Candidates::of(catalog, problem, *device));
  const Operands operands = random_operands(problem, 1);
  Bytes shifted(1);
  std::ranges::copy(operands[1], std::back_inserter(shifted));
  Fixture fixture = must(Fixture::create(problem, *device, operands));
  Prepared prepared = must(candidates.prepare(candidates.closest({.variant = "indirect"}).value(),
                                              {std::span(shifted).subspan(1), operands[2]}));
  BOOST_TEST(fixture.check(prepared, Reference(problem, operands)).ok());
}

BOOST_AUTO_TEST_SUITE_END()
