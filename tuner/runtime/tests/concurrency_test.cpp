// `make test-slow` runs this under ThreadSanitizer too.
#include <atomic>
#include <thread>

#include "tuner/runtime/tests/api_helpers.hpp"

namespace hone {
namespace {

// Boost.Test's checks belong to one thread, so this only says whether all went well.
bool multiplies(Device& device, const Problem& problem, float value) {
  Floats values(256 * 256, value);
  auto op = device.prepare(problem, {bytes_of(Floats(values.size(), 1))});
  auto x = device.allocate(values.size() * sizeof(float));
  auto y = device.allocate(values.size() * sizeof(float));
  bool ok = op && x && y && x->write(bytes_of(values));
  for (int run = 0; ok && run < 4; ++run) ok = op->run({*x}, *y).ok();
  return ok && y->read(std::as_writable_bytes(std::span(values))) &&
         values == Floats(values.size(), 256 * value);
}

void check_threads(Backend backend) {
  Device device = must(Device::open(backend, {.threads = 3}));
  const Problem problem = must(Problem::parse("gemm m=256 n=256 k=256"));
  std::atomic<int> right = 0;
  std::vector<std::thread> threads;
  for (const float value : {1, 2, 3, 4}) {
    threads.emplace_back([&, value] { right += multiplies(device, problem, value) ? 1 : 0; });
  }
  for (std::thread& thread : threads) thread.join();
  BOOST_CHECK_EQUAL(right, 4);
  BOOST_CHECK_EQUAL(device.missed(), "gemm m=256 n=256 k=256 count=4\n");
}

}  // namespace

BOOST_AUTO_TEST_CASE(threads_share_the_cpu_with_separate_operators) { check_threads(Backend::cpu); }

#if HONE_OPENCL
BOOST_AUTO_TEST_CASE(threads_share_an_opencl_device_with_separate_operators) {
  check_threads(Backend::opencl);
}
#endif

}  // namespace hone
