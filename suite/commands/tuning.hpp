// The tuner as the commands run it: in this program's workers, with progress on standard error.
#pragma once

#include <optional>
#include <set>

#include "suite/cli/options.hpp"
#include "suite/files/temporary_folder.hpp"
#include "suite/remote/relay.hpp"
#include "tuner/schedule/tuner.hpp"

namespace hone::internal {

// Each problem of the workloads once.
std::vector<Job> jobs_of(std::span<const Workload> workloads);

// Those, and then the other steps that the workloads' networks run on any of the devices.
struct TuningJobs {
  TuningJobs(std::span<const Workload> workloads, std::span<const std::unique_ptr<Device>> devices);

  std::vector<Job> all;
  std::set<std::string> steps;  // The keys of all that the networks run.
};

// Says so on standard error, if problems are left on the device and none was tuned.
void warn_if_nothing_was_tuned(const DeviceInfo& device, std::span<const JobReport> reports);

class Tuning {
 public:
  using Reports = std::vector<std::vector<JobReport>>;  // For each device and job.

  explicit Tuning(const DeviceArguments& devices);

  // --compile-timeout, --run-timeout, --lock-timeout and --program-cache.
  void declare_worker(std::vector<Option>& options);

  Result<std::unique_ptr<Tester>> tester_for(const DeviceInfo& device);
  Result<Reports> run(const Catalog& catalog, Store& store, Relay& relay,
                      const std::vector<Device*>& devices, std::span<const Job> jobs);

  // As run(), but the networks' steps get most of the budget, and all of it until each has a
  // choice.
  Result<Reports> run_steps_first(const Catalog& catalog, Store& store, Relay& relay,
                                  const std::vector<Device*>& devices, const TuningJobs& jobs);

  TuneOptions search;
  WorkerOptions worker;
  Index trials = 0;  // Zero for what suits the strategy.
  std::optional<int> compilers;

 private:
  const DeviceArguments& devices_;
  std::string program_cache_;
  TemporaryFolder programs_;  // Where compilers leave their programs, without a lasting cache.
};

}  // namespace hone::internal
