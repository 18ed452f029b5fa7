// Layers as benchmarks of Google Benchmark, which decides how long and how often each runs, and
// reports. Each is checked against the reference first, then timed in the tuner's batches.
#pragma once

#include <string>
#include <vector>

#include "kernels/core/candidates.hpp"

namespace hone::internal {

struct BenchmarkCase {
  std::string name;
  const Candidates* candidates;  // These two outlive the benchmarks.
  Device* device;
  Config config;
  std::string label;
};

struct Measurement {
  Status status;
  std::vector<double> samples;  // Seconds a run, from every batch. None if it was filtered out.
};

// Takes --benchmark_* flags. Call it once, before anything slow, so that a mistake is found at
// once.
Status configure_benchmarks(const std::vector<std::string>& flags);

// One measurement for each case. A case that fails doesn't end the run.
Result<std::vector<Measurement>> run_benchmarks(const std::vector<BenchmarkCase>& cases);

}  // namespace hone::internal
