// A tuner and its worker in one program, with planted variants of `flatten` in place of hone's.
//
//   planted_tuner VARIANTS worker
//   planted_tuner VARIANTS DATABASE PROBLEM [COMPILERS [MOST_FILE_BYTES]]
//
// VARIANTS is "sound", "faulty", or "unlucky" for faults of the machine. It prints "." once a trial
// is committed, and "!" on hanging.
#include <sys/resource.h>
#include <unistd.h>

#include <csignal>
#include <cstdio>
#include <cstring>
#include <fstream>

#include "kernels/backends/cpu/memory.hpp"
#include "kernels/backends/devices.hpp"
#include "kernels/core/syntax.hpp"
#include "tuner/schedule/tuner.hpp"
#include "tuner/worker/plan_tester.hpp"
#include "tuner/worker/timing.hpp"
#include "tuner/worker/worker.hpp"

namespace hone::internal {
namespace {

[[noreturn]] void hang() {
  std::fputs("!", stderr);
  while (true) pause();
}

class PlantedKernel final : public Kernel {
 public:
  PlantedKernel(std::string fault, Index bytes) : fault_(std::move(fault)), bytes_(bytes) {}

  Status run(const Arguments& arguments) override {
    std::byte* input = cpu::address_of(arguments.inputs[0]);
    std::byte* output = cpu::address_of(arguments.outputs[0]);
    if (fault_ == "crash") std::raise(SIGSEGV);
    if (fault_ == "exit") _exit(0);
    if (fault_ == "killed") std::raise(SIGKILL);
    if (fault_ == "stopped") std::raise(SIGSTOP);
    if (fault_ == "no_memory") throw std::bad_alloc();
    if (fault_ == "no_disk") return failure("can't write a program: {}", std::strerror(ENOSPC));
    if (fault_ == "hang") hang();
    if (fault_ == "lose_device") return unavailable("the device was reset");
    if (fault_ == "no_time") return failure("{}", Stopwatch::kZeroTime);
    if (fault_ != "do_nothing") std::memcpy(output, input, bytes_);
    if (fault_ == "wrong") output[bytes_ / 2] ^= std::byte{1};
    if (fault_ == "overrun") output[bytes_] = std::byte{1};
    if (fault_ == "underrun") output[-1] = std::byte{1};
    if (fault_ == "spoil_input") input[-1] = std::byte{1};
    return {};
  }

 private:
  std::string fault_;
  Index bytes_;
};

Catalog planted_variants(const std::string& kind, const std::string& log) {
  const auto prepare = [](const Problem& problem, const Config& config, Device&,
                          const Constants&) -> KernelResult {
    const std::string fault(config.word("fault"));
    if (fault == "bad_build") return failure("syntax error");
    if (fault == "slow_build") hang();
    return {std::make_unique<PlantedKernel>(fault, problem.output().bytes())};
  };
  const auto compile = [log](const Problem&, const Config& config, Device&) {
    if (config.word("fault") == "slow_build") hang();
    if (config.word("fault") == "crash") std::raise(SIGSEGV);
    std::ofstream(log, std::ios::app) << config.text() + "\n";
    return Status{};
  };
  const auto sound = [kind](const Problem&, const Device&) {
    std::vector<Value> values;
    for (int i = 1; i <= (kind == "sound" ? 60 : 2); ++i) values.emplace_back(i);
    return Space{}.axis("grain", values).estimate([](const Config&) { return 1e-9; });
  };
  const auto faulty = [kind](const Problem&, const Device&) {
    if (kind == "sound") return Space::none("not planted");
    if (kind == "unlucky")
      return Space{}.axis("fault", {"killed", "stopped", "no_memory", "no_disk"});
    return Space{}.axis("fault",
                        {"crash", "exit", "hang", "lose_device", "no_time", "do_nothing", "wrong",
                         "overrun", "underrun", "spoil_input", "bad_build", "slow_build"});
  };
  return {{"flatten", Backend::cpu, "sound", "1", {sound, prepare, compile}},
          {"flatten", Backend::cpu, "faulty", "1", {faulty, prepare, compile}}};
}

Status run_tuner(const Catalog& catalog, const std::vector<std::string>& arguments) {
  if (arguments.size() > 5) {
    const rlimit most{std::stoul(arguments[5]), std::stoul(arguments[5])};
    std::signal(SIGXFSZ, SIG_IGN);
    setrlimit(RLIMIT_FSIZE, &most);
  }
  HONE_ASSIGN(const auto device, open_device(Backend::cpu));
  HONE_ASSIGN(const Problem problem, parse_problem(arguments[3]));
  HONE_ASSIGN(Store store, Store::open(arguments[2], Store::Access::create));
  const double timeout = arguments[1] == "sound" ? 60 : 3;
  std::vector<DeviceUnderTest> tested_devices;
  tested_devices.push_back(
      {device.get(),
       make_worker_tester(device->info(),
                          {.command = {arguments[0], arguments[1], "worker"},
                           .compilers = arguments.size() > 4 ? std::stoi(arguments[4]) : 0,
                           .compile_timeout = timeout,
                           .run_timeout = timeout})});
  const TuneOptions options{.strategy = "exhaustive", .progress = [](const Progress& progress) {
                              if (!progress.is_finished) std::fputs(".", stdout);
                              std::fflush(stdout);
                            }};
  HONE_ASSIGN(const auto reports, tune(catalog, store, std::move(tested_devices),
                                       std::vector<Job>{{problem}}, options));
  return reports[0][0].error;
}

}  // namespace
}  // namespace hone::internal

int main(int count, char** words) {  // NOLINT(bugprone-exception-escape): a test's own arguments
  using namespace hone::internal;
  const std::vector<std::string> arguments(words, words + count);
  const char* folder = std::getenv("TMPDIR");
  const Catalog catalog = planted_variants(
      arguments.at(1), fmt::format("{}/compiled", folder != nullptr ? folder : "."));
  if (arguments.at(2) == "worker") return serve_tuner(catalog);
  const hone::Status status = run_tuner(catalog, arguments);
  std::fputs(status.message().c_str(), stdout);
  return static_cast<int>(status.code());
}
