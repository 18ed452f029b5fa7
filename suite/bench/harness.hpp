// Layers and networks as benchmarks of Google Benchmark, which decides how long and how often each
// runs, and reports. Each is checked against the reference first, then timed in the tuner's
// batches.
#pragma once

#include <functional>
#include <optional>
#include <string>
#include <vector>

#include "suite/bench/benchmark_flags.hpp"
#include "suite/bench/prepared_case.hpp"

namespace hone::internal {

// A case, prepared.
struct Runnable {
  std::function<Status()> run;
  Index bytes = 0;  // That it holds.
  double flops = 0;
  Index moved_bytes = 0;                // The least that one run moves.
  std::map<std::string, double> costs;  // Reported beside its time.
  std::string label;                    // In place of its case's, if it has had to fall back.

  // Optional. One more run, which it times in its own way. Each repetition ends with a few.
  std::function<Status()> observe;
};

// A benchmark that is the same as another, and so is reported with that one's times.
struct Twin {
  std::string name;
  std::string label;
};

struct BenchmarkCase {
  std::string name;
  Device* device;  // It outlives the benchmarks.
  std::string label;

  // With `check`, wrong output is an error.
  std::function<Result<Runnable>(bool is_cold, bool check)> prepare;
  Index bytes = 0;  // About what that will hold.

  // In place of those two: something that times itself, once in each repetition.
  std::function<Result<double>()> sample;

  std::optional<Twin> twin;

  bool is_selected() const { return benchmark_flags().selects(name + "/manual_time"); }
};

// The candidates outlive the benchmarks.
BenchmarkCase layer_case(std::string name, const Candidates& candidates, Device& device,
                         const Config& config, std::string_view source, bool may_fall_back = false);

struct Timing {
  Status status;
  std::vector<double> samples;  // Seconds a run, from every batch. None if it was filtered out.
  std::size_t throttled = 0;    // How many of them.
};

enum class ThermalState { fine, again, throttled };

struct BenchmarkOptions {
  CallPattern call_pattern;
  Index paced_calls = 20;  // In a repetition, as the idle time counts towards no minimum.
  std::vector<std::pair<std::string, std::string>> context;

  bool is_displayed = true;

  // Optional. Once all is reported, it gives cases to repeat, again and again until it gives none.
  std::function<std::vector<std::size_t>()> still_open;

  // Both are optional, and follow each repetition. The first says whether its samples stand.
  std::function<ThermalState()> check_heat;
  std::function<void(std::size_t place, const Timing& so_far)> on_repetition;
};

// One timing for each case. A case that fails doesn't end the run. configure_benchmarks() comes
// first.
Result<std::vector<Timing>> run_benchmarks(const std::vector<BenchmarkCase>& cases,
                                           const BenchmarkOptions& options);

}  // namespace hone::internal
