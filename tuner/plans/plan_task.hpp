// What the search of one network's plan on one device is given, and what it reports.
#pragma once

#include <functional>
#include <optional>

#include "tuner/schedule/tuner.hpp"
#include "tuner/worker/plan_tester.hpp"

namespace hone::internal {

// All that it points to outlives the search.
struct PlanTask {
  const Graph* graph;  // From optimise().
  NetworkSource source;
  CandidateCache* candidates;
  Store* store;
  PlanTester* tester;

  // Its `trial_limit` counts races, and its `budget` is what the search is recorded with.
  const TuneOptions* options;
  double deadline = kForever;

  std::function<void(Index trials, double gain)> progress = [](Index, double) {};

  const DeviceInfo& device() const { return candidates->device().info(); }
  Setup setup() const { return Setup::of(device()); }
};

// Searches the plan, confirms it against the default, and stores it. Only a failure of the store is
// an error; any other is in the report.
Result<JobReport> tune_plan(const PlanTask& task);

}  // namespace hone::internal
