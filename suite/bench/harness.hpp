// Layers as benchmarks of Google Benchmark, which decides how long and how often each runs, and
// reports. Each is checked against the reference first, then timed in the tuner's batches.
#pragma once

#include <functional>
#include <string>
#include <vector>

#include "suite/bench/prepared_case.hpp"

namespace hone::internal {

struct BenchmarkCase {
  std::string name;
  const Candidates* candidates;  // These two outlive the benchmarks.
  Device* device;
  Config config;
  std::string label;

  // In place of the candidates: something that times itself, once in each repetition.
  std::function<Result<double>()> sample;
};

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

  // Both are optional, and follow each repetition. The first says whether its samples stand.
  std::function<ThermalState()> check_heat;
  std::function<void(std::size_t place, const Timing& so_far)> on_repetition;
};

// Takes --benchmark_* flags. Call it once, before anything slow, so that a mistake is found at
// once.
Status configure_benchmarks(const std::vector<std::string>& flags);

// One timing for each case. A case that fails doesn't end the run.
Result<std::vector<Timing>> run_benchmarks(const std::vector<BenchmarkCase>& cases,
                                           const BenchmarkOptions& options);

}  // namespace hone::internal
