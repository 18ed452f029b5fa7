// The tuner as the commands run it: in this program's workers, with progress on standard error.
#pragma once

#include <optional>

#include "suite/cli/options.hpp"
#include "suite/files/temporary_folder.hpp"
#include "suite/remote/relay.hpp"
#include "tuner/schedule/tuner.hpp"

namespace hone::internal {

// Each problem of the workloads once.
std::vector<Job> jobs_of(std::span<const Workload> workloads);

class Tuning {
 public:
  using Reports = std::vector<std::vector<JobReport>>;  // For each device and job.

  explicit Tuning(const DeviceArguments& devices) : devices_(devices) {}

  // --compile-timeout, --run-timeout and --program-cache.
  void declare_worker(std::vector<Option>& options);

  Result<std::unique_ptr<Tester>> tester_for(const DeviceInfo& device);
  Result<Reports> run(const Catalog& catalog, Store& store, Relay& relay,
                      const std::vector<Device*>& devices, std::span<const Job> jobs);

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
