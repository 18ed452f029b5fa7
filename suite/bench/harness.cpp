#include "suite/bench/harness.hpp"

#include <benchmark/benchmark.h>

#include <chrono>
#include <map>
#include <numeric>
#include <set>
#include <sstream>
#include <thread>

#include "kernels/core/files.hpp"
#include "suite/bench/reporter.hpp"
#include "tuner/runtime/lookup.hpp"
#include "tuner/worker/timing.hpp"

namespace hone::internal {
namespace {

// Interleaved repetitions return to a case, so cases stay prepared while their tensors fit in this
// share of a device's memory, and in these bytes.
constexpr Index kKeptShare = 8;
constexpr Index kMostKeptBytes = Index{1} << 30;

// In each repetition. Thirty then have enough runs for a 99th percentile.
constexpr int kLeastObserved = 4;
constexpr double kObservingSeconds = 0.05;

class Harness {
 public:
  explicit Harness(const BenchmarkOptions& options) : options_(options) {}

  Status repeat(const BenchmarkCase& subject, benchmark::State& state, Timing& timing) {
    // Google Benchmark aborts unless every repetition counts the same number of runs.
    runs_[&subject] = state.max_iterations;
    while (state.KeepRunningBatch(state.max_iterations)) {
      HONE_ASSIGN(const double seconds, repeat(subject, timing));
      state.SetIterationTime(seconds);
    }
    state.SetLabel(subject.label);
    if (subject.sample) return {};

    const Runnable& runnable = kept_.at(&subject);
    if (!runnable.label.empty()) state.SetLabel(runnable.label);
    state.counters.insert(costs_[&subject].begin(), costs_[&subject].end());
    if (runnable.flops > 0) {
      state.counters["flops"] = {runnable.flops, benchmark::Counter::kIsIterationInvariantRate};
    }
    state.SetBytesProcessed(state.iterations() * runnable.moved_bytes);
    return {};
  }

  // As many runs as the library last asked for. Gives their seconds.
  Result<double> repeat(const BenchmarkCase& subject, Timing& timing) {
    const Index runs = runs_.at(&subject);
    Index batches = 1;
    HONE_ASSIGN(const Sampler sample, sampler_of(subject, runs, batches));
    std::vector<double> samples(batches);
    const auto take_samples = [&]() -> Status {
      for (double& seconds : samples) {
        HONE_ASSIGN(seconds, sample());
      }
      return {};
    };
    HONE_TRY(take_samples());
    ThermalState heat = ThermalState::fine;
    while (options_.check_heat && (heat = options_.check_heat()) == ThermalState::again) {
      HONE_TRY(sample().status());  // The first after a pause is slow.
      HONE_TRY(take_samples());
    }
    timing.samples.insert(timing.samples.end(), samples.begin(), samples.end());
    if (heat == ThermalState::throttled) timing.throttled += samples.size();
    if (!subject.sample) HONE_TRY(observe(kept_.at(&subject)));
    return std::reduce(samples.begin(), samples.end()) * runs / batches;
  }

 private:
  using Sampler = std::function<Result<double>()>;

  Status observe(const Runnable& runnable) const {
    const double end = monotonic_seconds() + kObservingSeconds;
    for (int run = 0; runnable.observe && (run < kLeastObserved || monotonic_seconds() < end);
         ++run) {
      std::this_thread::sleep_for(std::chrono::duration<double>(options_.call_pattern.pace));
      HONE_TRY(runnable.observe());
    }
    return {};
  }

  Result<Runnable*> prepared(const BenchmarkCase& subject) {
    if (kept_.contains(&subject)) return &kept_.at(&subject);
    const Index room = std::min(subject.device->info().memory / kKeptShare, kMostKeptBytes);
    // The order is random, so any case is as good to drop as another.
    while (!kept_.empty() && kept_bytes_ + subject.bytes > room) {
      kept_bytes_ -= kept_.begin()->second.bytes;
      kept_.erase(kept_.begin());
    }
    HONE_ASSIGN(Runnable made,
                subject.prepare(options_.call_pattern.is_cold, !costs_.contains(&subject)));
    costs_.try_emplace(&subject, made.costs);
    kept_bytes_ += made.bytes;
    return &kept_.emplace(&subject, std::move(made)).first->second;
  }

  Result<Sampler> sampler_of(const BenchmarkCase& subject, Index runs, Index& batches) {
    if (subject.sample) return subject.sample;
    HONE_ASSIGN(Runnable* const kernel, prepared(subject));
    const std::chrono::duration<double> pace(options_.call_pattern.pace);
    HONE_ASSIGN(Stopwatch stopwatch, Stopwatch::warm(
                                         *subject.device, [kernel] { return kernel->run(); },
                                         pace.count() > 0 ? 0 : Stopwatch::kBatchSeconds));
    batches = std::max<Index>(runs / stopwatch.batch(), 1);
    stopwatch.lengthen(runs / batches);
    return Sampler([stopwatch = std::move(stopwatch), pace]() mutable {
      std::this_thread::sleep_for(pace);
      return stopwatch.sample();
    });
  }

  const BenchmarkOptions& options_;
  std::map<const BenchmarkCase*, Runnable> kept_;
  Index kept_bytes_ = 0;
  std::map<const BenchmarkCase*, Index> runs_;
  std::map<const BenchmarkCase*, std::map<std::string, double>> costs_;  // Of those checked.
};

// Runs what is registered, and reports it.
Status run_registered(const std::vector<BenchmarkCase>& cases, bool is_displayed) {
  const BenchmarkFlags& flags = benchmark_flags();
  std::ostringstream text;
  std::ostringstream unseen;
  Reporter display =
      is_displayed ? Reporter::for_display(flags.format) : Reporter::into(unseen, flags.format);
  Reporter file = Reporter::into(text, flags.out_format);
  for (const BenchmarkCase& each : cases) {
    if (each.twin) display.twins[each.name] = file.twins[each.name] = &*each.twin;
  }
  const std::size_t matched =
      benchmark::RunSpecifiedBenchmarks(&display, flags.out.empty() ? nullptr : &file);
  benchmark::ClearRegisteredBenchmarks();
  if (matched == 0) return bad_input("--benchmark_filter matches no benchmark");
  return flags.out.empty() ? Status{} : write_output(flags.out, text.view());
}

}  // namespace

BenchmarkCase layer_case(std::string name, const Candidates& candidates, Device& device,
                         const Config& config, std::string_view source, bool may_fall_back) {
  const auto prepare = [=, &candidates, &device](bool is_cold, bool check) -> Result<Runnable> {
    const auto make = [&](const Config& own) {
      return PreparedCase::make(candidates, device, own, is_cold, check);
    };
    Selection used{config};
    Result<PreparedCase> first = make(config);
    const Result<bool> changed = !first && may_fall_back ? fall_back(used, candidates) : false;
    const bool falls_back = changed && *changed;
    HONE_ASSIGN(PreparedCase made, falls_back ? make(used.config) : std::move(first));
    const auto kept = std::make_shared<PreparedCase>(std::move(made));
    return Runnable{[kept] { return kept->run(); },
                    kept->bytes(),
                    candidates.problem().flops(),
                    candidates.problem().bytes(),
                    kept->costs(),
                    falls_back ? "fallback: " + used.config.text() : ""};
  };
  return {std::move(name), &device, fmt::format("{}: {}", source, config.text()), prepare,
          candidates.problem().bytes()};
}

Result<std::vector<Timing>> run_benchmarks(const std::vector<BenchmarkCase>& cases,
                                           const BenchmarkOptions& options) {
  std::vector<Timing> timings(cases.size());
  std::set<const Device*> devices;
  Harness harness(options);
  for (const auto& [name, value] : options.context) benchmark::AddCustomContext(name, value);
  for (std::size_t i = 0; i < cases.size(); ++i) {
    const auto body = [&, i](benchmark::State& state) {
      Timing& timing = timings[i];
      if (timing.status) {
        timing.status = harness.repeat(cases[i], state, timing);
        if (options.on_repetition) options.on_repetition(i, timing);
      }
      if (timing.status) return;
      if (state.iterations() == 0) state.KeepRunningBatch(state.max_iterations);  // Even a failure.
      state.SkipWithError(timing.status.message().c_str());
    };
    auto* added = benchmark::RegisterBenchmark(cases[i].name.c_str(), body)->UseManualTime();
    Index iterations = cases[i].sample ? 1 : benchmark_flags().iterations;
    if (iterations == 0 && options.call_pattern.pace > 0) iterations = options.paced_calls;
    if (iterations > 0) added->Iterations(iterations);
    if (!devices.insert(cases[i].device).second) continue;
    const DeviceInfo& info = cases[i].device->info();
    benchmark::AddCustomContext(
        fmt::format("hone_{}", to_string(info.backend)),
        fmt::format("{} ({}; {})", info.name, info.traits,
                    info.threads > 0 ? fmt::format("threads={}", info.threads) : info.driver));
  }
  HONE_TRY(run_registered(cases, options.is_displayed));
  for (std::vector<std::size_t> open;
       options.still_open && !(open = options.still_open()).empty();) {
    for (const std::size_t i : open) {
      timings[i].status = harness.repeat(cases[i], timings[i]).status();
      if (options.on_repetition) options.on_repetition(i, timings[i]);
    }
  }
  return timings;
}

}  // namespace hone::internal
