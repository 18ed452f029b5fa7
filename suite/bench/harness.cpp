#include "suite/bench/harness.hpp"

#include <benchmark/benchmark.h>

#include <cmath>
#include <cstdlib>
#include <map>
#include <set>
#include <stdexcept>

#include "kernels/core/text.hpp"
#include "kernels/verify/fixture.hpp"
#include "tuner/search/timing.hpp"

namespace hone::internal {
namespace {

// A tenth of what `hone verify` checks, so that checking takes less time than timing.
constexpr double kReferenceProducts = 2.5e7;

// Interleaved repetitions return to a case, so cases stay prepared while their tensors fit in this.
constexpr Index kKeptBytes = Index{256} << 20;

// A case that is prepared and checked.
struct Ready {
  Fixture fixture;
  Prepared prepared;
  benchmark::UserCounters costs;  // What is paid once, or only by an app that moves its tensors.
};

class Lap {
 public:
  double operator()() {
    const double before = std::exchange(last_, monotonic_seconds());
    return last_ - before;
  }

 private:
  double last_ = monotonic_seconds();
};

Status time_transfers(const Problem& problem, Device& device, Ready& ready) {
  HONE_ASSIGN(const Arguments arguments, ready.fixture.arguments(ready.prepared));
  double upload = 0;
  for (std::size_t i = 0; i < arguments.inputs.size(); ++i) {
    Bytes input(problem.bytes_of(problem.inputs()[i]));
    HONE_TRY(device.read(arguments.inputs[i], input));
    Lap lap;
    HONE_TRY(device.write(arguments.inputs[i], input));
    upload += lap();
  }
  Bytes output(problem.bytes_of(problem.output()));
  Lap lap;
  HONE_TRY(device.read(arguments.output, output));
  ready.costs["download_seconds"] = lap();
  ready.costs["upload_seconds"] = upload;
  return {};
}

Result<Ready> make_ready(const BenchmarkCase& subject) {
  const Problem& problem = subject.candidates->problem();
  Device& device = *subject.device;
  HONE_TRY(Fixture::check_host_memory(problem));
  Operands operands = random_operands(problem, 1);
  const Reference reference(problem, operands, kReferenceProducts);
  HONE_ASSIGN(Fixture fixture, Fixture::create(problem, device, std::move(operands)));
  Lap lap;
  HONE_TRY(subject.candidates->compile(subject.config));
  const double compiling = lap();
  HONE_ASSIGN(Prepared prepared, subject.candidates->prepare(subject.config, fixture.weights()));
  HONE_TRY(device.finish());
  Ready ready{std::move(fixture), std::move(prepared), {{"pack_seconds", lap()}}};
  HONE_TRY(ready.fixture.check(ready.prepared, reference).status());
  if (device.info().backend != Backend::cpu) {
    ready.costs["compile_seconds"] = compiling;
    HONE_TRY(time_transfers(problem, device, ready));
  }
  return ready;
}

class Harness {
 public:
  Status measure(const BenchmarkCase& subject, benchmark::State& state,
                 std::vector<double>& samples) {
    const Problem& problem = subject.candidates->problem();
    if (!kept_.contains(&subject)) {
      if (kept_bytes_ + problem.bytes() > kKeptBytes) {
        kept_.clear();
        kept_bytes_ = 0;
      }
      HONE_ASSIGN(Ready ready, make_ready(subject));
      kept_bytes_ += problem.bytes() + ready.prepared.footprint().workspace;
      kept_.emplace(&subject, std::move(ready));
    }
    Ready& ready = kept_.at(&subject);
    HONE_ASSIGN(const Arguments arguments, ready.fixture.arguments(ready.prepared));
    HONE_ASSIGN(Stopwatch stopwatch, Stopwatch::warm(*subject.device, ready.prepared, arguments));
    while (state.KeepRunningBatch(stopwatch.batch())) {
      HONE_ASSIGN(const double seconds, stopwatch.sample());
      state.SetIterationTime(seconds * stopwatch.batch());
      samples.push_back(seconds);
    }
    state.counters = ready.costs;
    if (problem.flops() > 0) {
      state.counters["flops"] = {problem.flops(), benchmark::Counter::kIsIterationInvariantRate};
    }
    state.SetBytesProcessed(state.iterations() * problem.bytes());
    state.SetLabel(subject.label);
    return {};
  }

 private:
  std::map<const BenchmarkCase*, Ready> kept_;
  Index kept_bytes_ = 0;
};

// Google Benchmark crashes, or never ends, on values that it parses but can't use.
Status check_ranges(const std::string& flag) {
  const std::vector<std::string_view> sides = split(flag, '=');
  if (sides[0] == "--benchmark_repetitions" && parse_integer(sides.back()).value_or(0) < 1) {
    return bad_input("{} takes a whole number from 1", quote(flag));
  }
  if (sides[0] == "--benchmark_min_time" || sides[0] == "--benchmark_min_warmup_time") {
    const double seconds = std::strtod(std::string(sides.back()).c_str(), nullptr);
    if (std::isnan(seconds) || seconds < 0 || seconds > 1e6)
      return bad_input("{} takes seconds", quote(flag));
  }
  return {};
}

}  // namespace

Status configure_benchmarks(const std::vector<std::string>& flags) {
  static std::string program = "hone";  // The library keeps this pointer.
  std::vector<std::string> words = flags;
  std::vector<char*> arguments{program.data()};
  for (std::string& word : words) {
    HONE_TRY(check_ranges(word));
    arguments.push_back(word.data());
  }
  int count = static_cast<int>(arguments.size());
  try {
    // Left to itself, it answers a wrong value with its usage and exit status 0.
    benchmark::Initialize(&count, arguments.data(), [] { throw std::invalid_argument(""); });
  } catch (const std::invalid_argument&) {
    return bad_input("Google Benchmark refuses a value in {}", quote(join(flags, " ")));
  }
  if (count > 1) return bad_input("Google Benchmark doesn't take {}", quote(arguments[1]));
  return {};
}

Result<std::vector<Measurement>> run_benchmarks(const std::vector<BenchmarkCase>& cases) {
  std::vector<Measurement> measurements(cases.size());
  std::set<const Device*> devices;
  Harness harness;
  for (std::size_t i = 0; i < cases.size(); ++i) {
    const auto body = [&, i](benchmark::State& state) {
      auto& [status, samples] = measurements[i];
      if (status.ok()) status = harness.measure(cases[i], state, samples);
      if (!status.ok()) state.SkipWithError(status.message().c_str());
    };
    benchmark::RegisterBenchmark(cases[i].name.c_str(), body)->UseManualTime();
    if (!devices.insert(cases[i].device).second) continue;
    const DeviceInfo& info = cases[i].device->info();
    benchmark::AddCustomContext(
        fmt::format("hone_{}", to_string(info.backend)),
        fmt::format("{} ({}; {})", info.name, info.traits,
                    info.threads > 0 ? fmt::format("threads={}", info.threads) : info.driver));
  }
  const std::size_t matched = benchmark::RunSpecifiedBenchmarks();
  benchmark::ClearRegisteredBenchmarks();
  if (matched == 0) return bad_input("--benchmark_filter matches no benchmark");
  return measurements;
}

}  // namespace hone::internal
