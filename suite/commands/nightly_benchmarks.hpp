// The measuring of one nightly run: each problem and network, tuned and default, on each device,
// and the calibrations, verified in a worker and then benchmarked with their repetitions
// interleaved.
#pragma once

#include <deque>
#include <map>

#include "reports/networks.hpp"
#include "suite/bench/network_case.hpp"
#include "suite/cli/progress_bar.hpp"
#include "suite/commands/nightly_totals.hpp"
#include "suite/commands/tuning.hpp"

namespace hone::internal {

class NightlyBenchmarks {
 public:
  // All of these outlive this.
  NightlyBenchmarks(const Catalog& catalog, std::span<const Workload> workloads, Store& store,
                    Relay& relay, Run& run)
      : catalog_(catalog), workloads_(workloads), store_(store), relay_(relay), run_(run) {}

  // A config that is wrong, crashes or hangs in `tester` is recorded so, and never runs in this
  // process. The device outlives this.
  Status add(Device& device, Tester& tester);

  // It fails if the store does, if another process keeps a device, or if no benchmark matches a
  // filter. See Settling for `settle_seconds`.
  Status measure(BenchmarkOptions options, double lock_timeout, double settle_seconds,
                 std::span<const reports::TimeLimit> limits);

  // The gravest code among the benchmarks that failed, each of which has been reported.
  const Status& outcome() const { return outcome_; }

 private:
  // What one case measures. That is both the tuned config and the default, if they are the same.
  struct Timed {
    std::vector<Measurement*> measurements;
    NetworkSamples* network = nullptr;
    Index repetitions = 0;
    std::size_t planned_samples = 0;
  };

  Status add_layers(Device& device, Tester& tester, std::span<const Choices> tuned);
  Status add_network(const WholeNetwork& network, Device& device, Tester& tester,
                     std::span<const Choices> tuned);
  void add_calibrations(Device& device);
  void add_case(BenchmarkCase added, Measurement& measurement, NetworkSamples* network = nullptr);

  // Tries each config once, however often it is asked.
  Result<MeasuredConfig> screen(Tester& tester, const Candidates& candidates, const Config& config);

  void take(Timed& timed, const Timing& timing);
  Status record(const Measurement& measurement);
  void add_records(Device& device);  // Of its networks and totals.

  const Catalog& catalog_;
  std::span<const Workload> workloads_;
  Store& store_;
  Relay& relay_;
  Run& run_;
  ProgressBar progress_;
  std::vector<Device*> devices_;
  std::deque<Candidates> spaces_;
  std::map<std::tuple<const Device*, std::string, std::string>, MeasuredConfig> screened_;
  std::deque<std::vector<Choices>> layers_;
  std::map<const WholeNetwork*, NetworkReference> references_;
  std::deque<NetworkSamples> networks_;
  std::deque<Measurement> measurements_;
  std::vector<BenchmarkCase> cases_;
  std::vector<Timed> timed_;  // One for each case.
  Status outcome_;
};

}  // namespace hone::internal
