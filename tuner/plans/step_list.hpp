// The steps that a plan gives on a device. Steps of one problem share a config, so they are named
// by its key and timed together.
#pragma once

#include <map>
#include <set>
#include <string>
#include <vector>

#include "kernels/graph/plan.hpp"

namespace hone::internal {

using StepKeys = std::set<std::string>;

struct StepList {
  struct Entry {
    const Candidates* candidates;
    Config config;
    std::vector<std::size_t> places;  // In `order`.

    double count() const { return static_cast<double>(places.size()); }
  };

  NetworkPlan plan;  // Less whatever changes nothing.
  FusionOptions fusions;
  std::map<std::string, Entry> steps;
  std::vector<std::string> order;  // The key of each of steps_that_run().

  // The cache outlives the result.
  static Result<StepList> of(const Graph& optimised, const NetworkPlan& plan,
                             CandidateCache& candidates);

  // The keys whose counts or configs are not the same in both.
  StepKeys differences(const StepList& other) const;

  std::vector<std::size_t> places_of(const StepKeys& keys) const;

  // Those that run right after one of `keys`, and are not among them.
  StepKeys followers_of(const StepKeys& keys) const;

  // Of all the steps of `keys` together. `laps` has each step's time in each lap.
  double estimate(const StepKeys& keys) const;
  std::vector<double> seconds_of(const StepKeys& keys,
                                 const std::vector<std::vector<double>>& laps) const;
};

}  // namespace hone::internal
