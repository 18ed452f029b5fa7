// Tuning one problem on one device: trials in the strategy's order, then confirmation.
#pragma once

#include <functional>

#include "kernels/core/candidates.hpp"
#include "tuner/schedule/budget.hpp"
#include "tuner/schedule/tuner.hpp"

namespace hone::internal {

struct SearchTask {
  Store* store;
  Tester* tester;
  const DeviceInfo* device;
  const Candidates* candidates;
  const TuneOptions* options;

  Search search;  // What is asked for.
  Timestamp forgiven_before = 0;
  std::vector<Config> similar;
  std::optional<Config> standing;  // The exact or stale choice.
  bool standing_is_stale = false;

  // There is no search: the standing choice only runs another final against the default.
  bool is_recheck = false;

  // Gives the time by which to be done, from what the problem needs. A few trials are made even
  // past that, up to the deadline.
  std::function<double(Budget::Need)> allot;
  double deadline = kForever;
  double grace = 0;  // How far past the deadline confirmation may run.

  std::function<void(Index trials, double gain, double seconds_left)> progress;
  std::function<void()> before_confirming;
};

// Brings the report up to date. It fails only if the store does.
Status search_problem(const SearchTask& assignment, JobReport& report);

}  // namespace hone::internal
