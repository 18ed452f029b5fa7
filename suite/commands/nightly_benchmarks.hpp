// The measuring of one nightly run: each problem and network, tuned and default, on each device,
// and the calibrations, verified in a worker and then benchmarked with their repetitions
// interleaved.
#pragma once

#include <deque>
#include <map>

#include "suite/bench/network_case.hpp"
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
                    std::span<const Workload> workloads);

  // Likewise, with each step's config. The workload outlives this too.
  Status add_networks(const Catalog& catalog, Device& device, Tester& tester,
                      const Workload& workload);
  void add_calibrations(Device& device);

  // It fails if the store does, if another process keeps a device, or if no benchmark matches a
  // filter.
  Status measure(BenchmarkOptions options, double lock_timeout);

  // The gravest code among the benchmarks that failed, each of which has been reported.
  const Status& outcome() const { return outcome_; }

 private:
  void note_failure(const Measurement& measurement);
  Status record(const Measurement& measurement);

  // Tries each config once, however often it is asked.
  Result<MeasuredConfig> screen(Tester& tester, const Candidates& candidates, const Config& config);
  Result<MeasuredConfig> screen_steps(Tester& tester, const NetworkSubject& network,
                                      std::span<const ChosenStep> steps);

  Store& store_;
  Relay& relay_;
  Run& run_;
  std::deque<Candidates> spaces_;
  std::map<std::tuple<const Device*, std::string, std::string>, MeasuredConfig> screened_;
  std::deque<std::vector<Choices>> layers_;
  std::map<const WholeNetwork*, NetworkReference> references_;
  std::vector<BenchmarkCase> cases_;
  std::vector<Measurement> measurements_;  // One for each case.
  Status outcome_;
};

}  // namespace hone::internal
