// `make test-slow` runs this under ThreadSanitizer too.
#include <atomic>
#include <thread>

#include "tuner/runtime/tests/sample.hpp"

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

// Each thread prepares a session while the others do, and runs it on its own size and buffers.
void check_sessions(Backend backend) {
  Device device = must(Device::open(backend, {.threads = 3}));
  const std::vector<Network> sizes = must(Network::open(kSamplePackage)).sizes();
  std::vector<SampleRun> runs;
  for (const int size : {0, 1, 0, 1}) runs.emplace_back(device, sizes[size]);
  std::atomic<int> right = 0;
  std::vector<std::thread> threads;
  threads.reserve(runs.size());
  for (std::size_t i = 0; i < runs.size(); ++i) {
    threads.emplace_back([&, i] {
      Result<Session> session = device.prepare(sizes[i % 2]);
      for (int run = 0; session && run < 20; ++run) {
        right += runs[i].on(*session) && runs[i].is_right() ? 1 : 0;
      }
    });
  }
  for (std::thread& thread : threads) thread.join();
  BOOST_CHECK_EQUAL(right, 80);
}

}  // namespace

BOOST_AUTO_TEST_CASE(sessions_of_one_network_run_at_once_on_the_cpu) {
  check_sessions(Backend::cpu);
}

BOOST_AUTO_TEST_CASE(threads_share_the_cpu_with_separate_operators) { check_threads(Backend::cpu); }

#if HONE_OPENCL
BOOST_AUTO_TEST_CASE(sessions_of_one_network_run_at_once_on_opencl) {
  check_sessions(Backend::opencl);
}

BOOST_AUTO_TEST_CASE(threads_share_an_opencl_device_with_separate_operators) {
  check_threads(Backend::opencl);
}
#endif

}  // namespace hone
