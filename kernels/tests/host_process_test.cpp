// Devices in an app's process, which has its own floating-point mode and may fork.
#include <sys/wait.h>
#include <unistd.h>

#include <atomic>
#include <cfenv>
#include <csignal>
#include <thread>

#include "kernels/backends/cpu/schedule.hpp"
#include "kernels/backends/devices.hpp"
#include "kernels/core/candidates.hpp"
#include "kernels/core/float_mode.hpp"
#include "kernels/core/syntax.hpp"
#include "kernels/tests/expect.hpp"
#include "kernels/verify/fixture.hpp"

using namespace hone;
using namespace hone::internal;

namespace {

// A problem's default, ready to run.
struct ReadyLayer {
  ReadyLayer(Device& device, const Problem& problem, Operands operands)
      : candidates(must(Candidates::of(catalog, problem, device))),
        fixture(must(Fixture::create(problem, device, std::move(operands)))),
        prepared(must(candidates.prepare(candidates.default_config(), fixture.constants()))) {}

  Bytes run() { return must(fixture.run(prepared))[0]; }

  Catalog catalog = builtin_variants();
  Candidates candidates;
  Fixture fixture;
  Prepared prepared;
};

// An app's pool, whose own threads do all the work, and round upwards.
struct UpwardPool final : cpu::Executor {
  void run(int threads, Task task, void* context) override {
    std::thread([&] {
      std::fesetenv(FE_DFL_ENV);
      std::fesetround(FE_UPWARD);
      task(context, threads - 1);
      has_its_mode = has_its_mode && std::fegetround() == FE_UPWARD;
    }).join();
    if (threads > 1) task(context, 0);
  }

  bool has_its_mode = true;
};

bool flushes_denormals() {
  const volatile float tiny = 1e-39F;
  return tiny * 1e30F == 0;
}

// Whether a job gets two threads at once.
[[maybe_unused]] bool runs_on_two_threads(Device& device) {
  const Config config{.parameters = {{"threads", 2}, {"grain", 1}}};
  std::atomic<int> arrived = 0;
  std::atomic<int> met = 0;
  const auto deadline = std::chrono::steady_clock::now() + std::chrono::seconds(10);
  cpu::Schedule(static_cast<cpu::CpuDevice&>(device), config, 2).run([&](cpu::Piece) {
    ++arrived;
    while (arrived < 2 && std::chrono::steady_clock::now() < deadline) std::this_thread::yield();
    if (arrived == 2) ++met;
  });
  return met == 2;
}

void expect_in_child(const std::function<bool()>& holds) {
  const pid_t child = fork();
  if (child == 0) {
    for (const int signal : {SIGALRM, SIGABRT, SIGSEGV}) std::signal(signal, SIG_DFL);
    alarm(30);
    _exit(holds() ? 0 : 1);
  }
  int status = -1;
  waitpid(child, &status, 0);
  BOOST_TEST(status == 0);
}

void check_gpu_after_fork(Backend backend) {
  std::unique_ptr<Device> device = must(open_device(backend));
  const Problem problem = must(parse_problem("permute input=5x7 order=1x0"));
  auto layer = std::make_unique<ReadyLayer>(*device, problem, random_operands(problem, 1));
  const Bytes output = layer->run();
  const Arguments arguments = must(layer->fixture.arguments(layer->prepared));
  expect_in_child([&] {
    Bytes bytes(4);
    const std::vector<Status> statuses{
        layer->prepared.run(arguments),
        layer->candidates.prepare(layer->prepared.config(), {}).status(),
        device->allocate(4).status(),
        device->write(arguments.inputs[0], bytes),
        device->read(arguments.outputs[0], bytes),
        device->finish(),
        open_device(backend).status(),
        list_devices(backend).status()};
    layer.reset();
    device.reset();
    return std::ranges::all_of(statuses, [](const Status& status) {
      return status.code() == Code::unavailable &&
             status.message().find("fork") != std::string::npos;
    });
  });
  BOOST_TEST((layer->run() == output));
}

}  // namespace

BOOST_AUTO_TEST_SUITE(on_cpu)

// A denormal that took part in a product would show in the output, and would have cost time.
BOOST_AUTO_TEST_CASE(denormals_are_zeros_on_every_thread) {
  UpwardPool pool;
  const Problem problem = must(parse_problem("conv input=1x64x28x28 out=64 kernel=1"));
  for (cpu::Executor* executor : std::array<cpu::Executor*, 2>{nullptr, &pool}) {
    const auto device = must(cpu::open_device({.threads = 3}, executor));
    for (const auto& [input, weight] : {std::pair{1e-39F, 1e30F}, {1e30F, 1e-39F}}) {
      const auto filled = [&](std::size_t operand, float value) {
        return encode(std::vector(problem.given()[operand].elements(), value), DataType::f32);
      };
      ReadyLayer layer(*device, problem, {filled(0, input), filled(1, weight), {}});
      BOOST_TEST((layer.run() == Bytes(problem.output().bytes())));
      BOOST_TEST(!flushes_denormals());
    }
  }
  BOOST_TEST(pool.has_its_mode);
}

BOOST_AUTO_TEST_CASE(results_are_the_same_in_any_mode_of_the_apps_which_is_left_as_it_was) {
  UpwardPool pool;
  for (const char* line :
       {"conv input=1x32x20x20 out=32 kernel=3 act=sigmoid", "gemm m=40 n=50 k=300 dtype=f16",
        "pool input=1x9x40x40 kernel=3 pad=1 mode=average"}) {
    const Problem problem = must(parse_problem(line));
    const Operands operands = random_operands(problem, 1);
    const auto output = [&](cpu::Executor* executor) {
      const auto device = must(cpu::open_device({.threads = 3}, executor));
      return ReadyLayer(*device, problem, operands).run();
    };
    const Bytes expected = output(nullptr);
    BOOST_TEST((output(&pool) == expected), line);
    for (const int rounding : {FE_UPWARD, FE_TOWARDZERO}) {
      std::fesetround(rounding);
      const Bytes rounded = output(nullptr);
      const volatile float one = 1;
      const volatile float small = 1e-10F;
      const bool is_kept = rounding == FE_UPWARD ? one + small > 1 : one - small < 1;
      std::fesetround(FE_TONEAREST);
      BOOST_TEST((rounded == expected), line);
      BOOST_TEST(is_kept);
    }
    const FloatMode flushing;
    BOOST_TEST((output(nullptr) == expected), line);
    BOOST_TEST(flushes_denormals());
  }
}

BOOST_AUTO_TEST_CASE(data_movement_keeps_denormals) {
  const auto device = must(cpu::open_device({}));
  for (const char* line : {"permute input=40x70 order=1x0", "im2col input=1x5x9x9 kernel=3",
                           "depth_to_space input=1x8x9x33 block=2"}) {
    const Problem problem = must(parse_problem(line));
    const auto filled = [](const Operand& operand) {
      return Bytes(encode(std::vector(operand.elements(), -1e-39F), DataType::f32));
    };
    BOOST_TEST(
        (ReadyLayer(*device, problem, {filled(problem.input())}).run() == filled(problem.output())),
        line);
  }
}

// qemu itself aborts when the child of a process with threads starts one.
#ifndef HONE_EMULATED
BOOST_AUTO_TEST_CASE(a_forked_child_can_use_replace_or_destroy_the_device) {
  std::unique_ptr<Device> device = must(cpu::open_device({.threads = 2}));
  const Problem problem = must(parse_problem("gemm m=200 n=200 k=200"));
  auto layer = std::make_unique<ReadyLayer>(*device, problem, random_operands(problem, 1));
  const Bytes output = layer->run();
  const auto destroy = [&] {
    layer.reset();
    device.reset();
    return true;
  };
  expect_in_child(
      [&] { return layer->run() == output && runs_on_two_threads(*device) && destroy(); });
  expect_in_child([&] {
    const Result<std::unique_ptr<Device>> own = cpu::open_device({.threads = 2});
    return runs_on_two_threads(**own) && destroy() && runs_on_two_threads(**own);
  });
  expect_in_child([&] {
    std::thread([] { pause(); }).detach();  // It gets the identity of the parent's worker.
    return destroy();
  });
  BOOST_TEST(runs_on_two_threads(*device));
}
#endif

BOOST_AUTO_TEST_SUITE_END()

#define HONE_FORK_TEST(backend)                                                \
  BOOST_AUTO_TEST_SUITE(on_##backend)                                          \
  BOOST_AUTO_TEST_CASE(every_call_in_a_forked_child_is_an_error_and_no_hang) { \
    check_gpu_after_fork(Backend::backend);                                    \
  }                                                                            \
  BOOST_AUTO_TEST_SUITE_END()

HONE_FORK_TEST(opencl)
HONE_FORK_TEST(gles)
