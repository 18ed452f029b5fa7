// What `hone tune` prints when it ends.
#pragma once

#include <span>
#include <vector>

#include "suite/commands/accuracy.hpp"
#include "suite/workloads/workload.hpp"
#include "tuner/schedule/tuner.hpp"

namespace hone::internal {

struct TuneSummary {
  struct Network {
    std::string key;
    std::size_t device;
    std::vector<Layer> steps;  // By the rule.
    JobReport plan;
    std::optional<Accuracy> accuracy;  // With --samples.
  };

  std::span<const Workload> workloads;
  std::span<const Job> jobs;
  std::vector<DeviceInfo> devices;
  std::vector<std::vector<JobReport>> reports;  // For each device and job.
  std::vector<Network> networks;

  void print_tables() const;
  void print_json() const;
};

// "1.42x", or "no gain".
std::string format_gain(const Gain& gain);

}  // namespace hone::internal
