// Every variant on every backend, against the reference. A backend that is missing fails.
#include "kernels/backends/cpu/topology.hpp"
#include "kernels/backends/devices.hpp"
#include "kernels/tests/checks.hpp"
#include "kernels/tests/expect.hpp"

using namespace hone;
using namespace hone::internal;

namespace {

std::unique_ptr<Device> open(Backend backend, const DeviceOptions& options = {}) {
  std::unique_ptr<Device> device = must(open_device(backend, options));
  BOOST_TEST_MESSAGE("on " << device->info().name << " " << device->info().traits);
  return device;
}

}  // namespace

#define HONE_BACKEND_TESTS(backend)                                                         \
  BOOST_AUTO_TEST_CASE(gives_the_known_answers) { check_known_answers(*open(backend)); }    \
  BOOST_AUTO_TEST_CASE(is_right_on_shapes_that_broke_other_libraries) {                     \
    check_reported_shapes(*open(backend));                                                  \
  }                                                                                         \
  BOOST_AUTO_TEST_CASE(each_operation_is_right_to_the_ends_of_its_range) {                  \
    check_each_operation(*open(backend));                                                   \
  }                                                                                         \
  BOOST_AUTO_TEST_CASE(a_nan_passes_through_every_activation) {                             \
    check_nans_pass_activations(*open(backend));                                            \
  }                                                                                         \
  BOOST_AUTO_TEST_CASE(long_products_do_not_drift) { check_long_products(*open(backend)); } \
  BOOST_AUTO_TEST_CASE(half_arithmetic_does_not_overflow) {                                 \
    check_half_math_range(*open(backend));                                                  \
  }                                                                                         \
  BOOST_AUTO_TEST_CASE(needs_no_whole_im2col_buffer) { check_large_layer_space(*open(backend)); }

// Each GPU case compiles its programs, which is slow in software. Both APIs run the same programs,
// so only the one that compiles them sooner covers every value.
#define HONE_GPU_TESTS(backend, cases, coverage)                                               \
  HONE_BACKEND_TESTS(backend)                                                                  \
  BOOST_AUTO_TEST_CASE(extreme_bytes_do_not_saturate) { check_extreme_bytes(*open(backend)); } \
  BOOST_AUTO_TEST_CASE(random_configs_match_the_reference) {                                   \
    check_random_configs(*open(backend), cases, coverage);                                     \
  }                                                                                            \
  BOOST_AUTO_TEST_CASE(random_configs_match_within_the_minimum_limits) {                       \
    check_random_configs(*open(backend, {.minimum_limits = true}), 1);                         \
  }

BOOST_AUTO_TEST_SUITE(on_cpu)
HONE_BACKEND_TESTS(Backend::cpu)

BOOST_AUTO_TEST_CASE(random_configs_match_the_reference_on_each_instruction_set) {
  const cpu::Topology topology = must(cpu::Topology::detect());
  for (const cpu::Isa isa : topology.isas) {
    const auto device = open(Backend::cpu, {.threads = 3, .isa = std::string(to_string(isa))});
    check_random_configs(*device, 40, Coverage::every_value);
    check_each_operation(*device);
    check_extreme_bytes(*device);
  }
}
BOOST_AUTO_TEST_SUITE_END()

BOOST_AUTO_TEST_SUITE(on_opencl)
HONE_GPU_TESTS(Backend::opencl, 1, Coverage::sample)
BOOST_AUTO_TEST_SUITE_END()

BOOST_AUTO_TEST_SUITE(on_gles)
HONE_GPU_TESTS(Backend::gles, 2, Coverage::every_value)
BOOST_AUTO_TEST_SUITE_END()
