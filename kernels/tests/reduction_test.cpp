// Pools, reductions and normalisations on inputs that random ones never are: NaNs, masks, ties,
// long flat runs and large offsets.
#include <cmath>
#include <limits>

#include "kernels/backends/cpu/topology.hpp"
#include "kernels/backends/devices.hpp"
#include "kernels/core/candidates.hpp"
#include "kernels/core/syntax.hpp"
#include "kernels/tests/expect.hpp"
#include "kernels/verify/fixture.hpp"

namespace hone::internal {
namespace {

// Changes the `round`-th input, which starts as random values.
using Edit = std::function<void(std::vector<float>& input, int round)>;

// Each variant's default, and those nearest to the two ends of its axes. Compiling for OpenCL is
// slow in software and the source is that of GLES, so there it is the problem's default alone.
std::vector<Config> corner_configs(const Candidates& candidates) {
  if (candidates.device().info().backend == Backend::opencl) return {candidates.default_config()};
  std::vector<Config> configs;
  for (const Candidates::Entry& entry : candidates.entries()) {
    std::vector<Config> aims(3, {entry.variant->name});
    for (const Axis& axis : entry.space.axes()) {
      aims[1].parameters.push_back({axis.name, axis.values.front()});
      aims[2].parameters.push_back({axis.name, axis.values.back()});
    }
    for (const Config& aim : aims) {
      const std::optional<Config> config = entry.space.closest(aim);
      if (config && std::ranges::count(configs, *config) == 0) configs.push_back(*config);
    }
  }
  return configs;
}

// The first line is for every backend, and the others for all but OpenCL.
void check_edited(Device& device, const std::vector<std::string>& lines, int rounds,
                  const Edit& edit) {
  const Catalog catalog = builtin_variants();
  for (const std::string& line : lines) {
    for (const Layer& layer : must(parse_sweep(line))) {
      const Problem& problem = layer.problem;
      const Candidates candidates = must(Candidates::of(catalog, problem, device));
      for (int round = 0; round < rounds; ++round) {
        Operands operands = random_operands(problem, round);
        std::vector<float> input = decode(operands[0], problem.dtype());
        edit(input, round);
        operands[0] = encode(input, problem.dtype());
        const Reference reference(problem, operands);
        Fixture fixture = must(Fixture::create(problem, device, std::move(operands)));
        for (const Config& config : corner_configs(candidates)) {
          Prepared prepared = must(candidates.prepare(config, fixture.constants()));
          const Status status = fixture.check(prepared, reference).status();
          BOOST_CHECK_MESSAGE(
              status.ok(), fmt::format("{} | {} | {} | round {}: {}", problem.key(), config.text(),
                                       device.info().isa, round, status.message()));
        }
      }
    }
    if (device.info().backend == Backend::opencl) return;
  }
}

void keeps_nans(Device& device) {
  // Among lines and windows of these sizes, a NaN every 101 elements takes every place in turn.
  check_edited(device,
               {"pool input=1x8x21x22 kernel=3 stride=2 pad=1", "pool input=1x1x1x2 kernel=1x2",
                "pool input=1x8x21x22 kernel=2 layout=nhwc dtype=f16",
                "reduce input=70x70 axes=1 mode=min", "reduce input=70x68 axes=0 mode=argmax",
                "softmax input=70x70 axis=1 log=0,1", "layer_norm input=68x68 axes=1 act=relu"},
               2, [](std::vector<float>& input, int round) {
                 for (std::size_t i = round; i < input.size(); i += 101) {
                   input[i] = (i % 2 == 0 ? 1 : -1) * std::numeric_limits<float>::quiet_NaN();
                 }
               });
}

void masks(Device& device) {
  // The first half, whole lines included, and much of the rest.
  check_edited(device,
               {"softmax input=9x200 axis=1", "softmax input=200x8 axis=0 log=1",
                "reduce input=9x200 axes=1 mode=argmax"},
               2, [](std::vector<float>& input, int round) {
                 const float mask = round == 0 ? -std::numeric_limits<float>::infinity()
                                               : std::numeric_limits<float>::lowest();
                 for (std::size_t i = 0; i < input.size(); ++i) {
                   input[i] = i < input.size() / 2 || i % 3 > 0 ? mask : 500 + 10 * input[i];
                 }
               });
}

void sums_flat_inputs(Device& device) {
  check_edited(
      device,
      {"pool input=1x1x720x1280 mode=global", "pool input=1x2x100000x1 mode=global layout=nhwc",
       "pool input=1x1x2x100000 kernel=1x99999 mode=average", "cumsum input=300000 axis=0",
       "layer_norm input=300000 axes=0 rms=1"},
      1, [](std::vector<float>& input, int) { std::ranges::fill(input, 0.1F); });
}

void normalises_offsets(Device& device) {
  check_edited(device,
               {"layer_norm input=5x768 axes=1", "group_norm input=1x8x50x50 groups=2 layout=nhwc"},
               1, [](std::vector<float>& input, int) {
                 for (float& value : input) value += 1e5;
               });
}

void breaks_ties(Device& device) {
  check_edited(
      device,
      {"reduce input=3x2000 axes=1 mode=argmin last=1", "reduce input=2000x4 axes=0 mode=argmax"},
      1, [](std::vector<float>& input, int) {
        for (float& value : input) value = std::trunc(value / 1.7F);
      });
}

void on_each_device(Backend backend, void (*check)(Device&)) {
  if (backend != Backend::cpu) return check(*must(open_device(backend)));
  const cpu::Topology topology = must(cpu::Topology::detect());
  for (const cpu::Isa isa : topology.isas) {
    check(*must(open_device(backend, {.threads = 3, .isa = std::string(to_string(isa))})));
  }
}

}  // namespace
}  // namespace hone::internal

#define HONE_REDUCTION_TEST(backend, name, check)                                  \
  BOOST_AUTO_TEST_CASE(name) {                                                     \
    hone::internal::on_each_device(hone::Backend::backend, hone::internal::check); \
  }

#define HONE_REDUCTION_TESTS(backend)                                               \
  BOOST_AUTO_TEST_SUITE(on_##backend)                                               \
  BOOST_AUTO_TEST_SUITE(reductions)                                                 \
  HONE_REDUCTION_TEST(backend, a_nan_comes_out_from_any_place, keeps_nans)          \
  HONE_REDUCTION_TEST(backend, masked_elements_count_for_nothing, masks)            \
  HONE_REDUCTION_TEST(backend, long_flat_sums_do_not_drift, sums_flat_inputs)       \
  HONE_REDUCTION_TEST(backend, a_large_mean_costs_no_precision, normalises_offsets) \
  HONE_REDUCTION_TEST(backend, the_first_or_last_of_equals_is_found, breaks_ties)   \
  BOOST_AUTO_TEST_SUITE_END()                                                       \
  BOOST_AUTO_TEST_SUITE_END()

HONE_REDUCTION_TESTS(cpu)
HONE_REDUCTION_TESTS(opencl)
HONE_REDUCTION_TESTS(gles)
