// Tuning a list of problems on some devices within a budget. docs/tuning.md describes what it does.
#pragma once

#include <algorithm>
#include <functional>
#include <memory>
#include <optional>
#include <span>
#include <string>
#include <vector>

#include "tuner/search/search_task.hpp"

namespace hone::internal {

struct Job {
  Problem problem;
  Index count = 1;  // How often it occurs.

  // Empty for all. A step that only some devices run may have no variant on the others.
  std::vector<Backend> backends;

  bool is_for(Backend backend) const {
    return problem.is_for(backend) &&
           (backends.empty() || std::ranges::count(backends, backend) > 0);
  }
};

struct Progress {
  const DeviceInfo* device;
  const Problem* problem;
  std::size_t number;  // From 1, among the `jobs` that this device has to do.
  std::size_t jobs;
  Index trials;
  double gain;          // Of the best trial so far. Not confirmed.
  double seconds_left;  // Of the whole run: its budget, or else an estimate for this device.
  bool is_finished;     // With this problem.
};

struct TuneOptions {
  std::string strategy = "guided";
  std::uint64_t seed = 1;
  Index trial_limit = Search::kNoLimit;  // For each problem, counting earlier runs of the strategy.
  double budget = kForever;              // In seconds, for all devices.
  double spent = 0;                      // Of the budget, before tune() was called.
  bool retry_failed = false;
  bool keeps_exact_choices = false;  // However little search they had.

  std::function<void(const Progress&)> progress;
  std::function<void(const std::string&)> warn = [](const std::string&) {};

  // The longest to spend on looking at problems before any is tuned.
  double survey_seconds() const { return std::max(0.03 * budget, 0.25); }
};

struct DeviceUnderTest {
  Device* device;  // Only asked for its spaces. It runs nothing.
  std::unique_ptr<Tester> tester;
};

// Gives a report for each device and job. It fails only if the store does.
Result<std::vector<std::vector<JobReport>>> tune(const Catalog& catalog, Store& store,
                                                 std::vector<DeviceUnderTest> devices,
                                                 std::span<const Job> jobs,
                                                 const TuneOptions& options);

// Part `number`, from 1, of `parts` that cost about the same. It depends on the jobs alone, not on
// their order, so like devices agree on it.
std::vector<Job> shard_of(std::vector<Job> jobs, Index number, Index parts);

}  // namespace hone::internal
