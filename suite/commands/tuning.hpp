// The tuner as the commands run it: in this program's workers, with progress on standard error.
#pragma once

#include <optional>
#include <set>

#include "kernels/core/temporary_folder.hpp"
#include "suite/cli/options.hpp"
#include "suite/remote/relay.hpp"
#include "tuner/plans/plan_task.hpp"

namespace hone::internal {

// Each problem of the workloads once.
std::vector<Job> jobs_of(std::span<const Workload> workloads);

// Those, and then the other steps that the workloads' networks run on any of the devices.
struct TuningJobs {
  struct Network {
    const WholeNetwork* whole;
    NetworkSource source;
  };

  // The workloads outlive it.
  TuningJobs(const Catalog& catalog, std::span<const Workload> workloads,
             std::span<const std::unique_ptr<Device>> devices);

  // Keeps part `number`, from 1, of the problems and of the networks.
  void shard(Index number, Index parts);

  std::vector<Job> all;
  std::set<std::string> steps;  // The keys of all that the networks run by the rule.
  std::vector<Network> networks;
};

// The distinct steps of a network by the rule.
std::vector<Layer> default_steps(const WholeNetwork& network, const Catalog& catalog,
                                 Device& device);

// Says so on standard error, if problems are left on the device and neither one nor a plan was
// tuned.
void warn_if_nothing_was_tuned(const DeviceInfo& device, std::span<const JobReport> problems,
                               std::span<const JobReport> plans);

class Tuning {
 public:
  using Reports = std::vector<std::vector<JobReport>>;  // For each device and job.
  struct Outcomes {
    Reports problems;
    Reports plans;  // For each device and network.
  };

  explicit Tuning(const DeviceArguments& devices);

  // --compile-timeout, --run-timeout, --lock-timeout and --program-cache.
  void declare_worker(std::vector<Option>& options);

  Result<std::unique_ptr<PlanTester>> tester_for(const Catalog& catalog, const DeviceInfo& device);

  // The networks' steps alone, then their plans, and then the other problems.
  Result<Outcomes> run(const Catalog& catalog, Store& store, Relay& relay,
                       const std::vector<Device*>& devices, const TuningJobs& jobs);

  TuneOptions search;
  WorkerOptions worker;
  Index trials = 0;  // Zero for what suits the strategy.
  std::optional<int> compilers;

 private:
  struct Round;

  TuneOptions options_for(const Round& round, double budget, bool is_for_network) const;
  Result<Reports> tune_problems(const Round& round, std::span<const Job> jobs, TuneOptions options,
                                double end);
  Result<Reports> tune_plans(const Round& round, std::span<const TuningJobs::Network> networks,
                             double budget, double end);

  const DeviceArguments& devices_;
  std::string program_cache_;
  TemporaryFolder programs_;  // Where compilers leave their programs, without a lasting cache.
};

}  // namespace hone::internal
