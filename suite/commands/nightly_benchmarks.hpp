// The measuring of one nightly run: each problem's choice and default on each device, and the
// calibrations, verified in a worker and then benchmarked with their repetitions interleaved.
#pragma once

#include <deque>

#include "suite/bench/harness.hpp"
#include "suite/commands/tuning.hpp"

namespace hone::internal {

class NightlyBenchmarks {
 public:
  // All three outlive this.
  NightlyBenchmarks(Store& store, Relay& relay, Run& run)
      : store_(store), relay_(relay), run_(run) {}

  // A config that is wrong, crashes or hangs in `tester` is recorded so, and never runs in this
  // process. The catalog and the device outlive this.
  Status add_layers(const Catalog& catalog, Device& device, Tester& tester,
                    std::span<const Job> jobs);
  void add_calibrations(Device& device);

  // It fails only if the store does, or if no benchmark matches a filter.
  Status measure(BenchmarkOptions options);

  // The gravest code among the benchmarks that failed, each of which has been reported.
  const Status& outcome() const { return outcome_; }

 private:
  void note_failure(const Measurement& measurement);
  Status record(const Measurement& measurement);

  Store& store_;
  Relay& relay_;
  Run& run_;
  std::deque<Candidates> spaces_;
  std::vector<BenchmarkCase> cases_;
  std::vector<Measurement> measurements_;  // One for each case.
  Status outcome_;
};

}  // namespace hone::internal
