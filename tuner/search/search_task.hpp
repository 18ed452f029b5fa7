// What the search of one problem on one device is given, and what it reports.
#pragma once

#include <functional>
#include <optional>
#include <string>
#include <vector>

#include "kernels/core/candidates.hpp"
#include "results/store.hpp"
#include "tuner/worker/tester.hpp"

namespace hone::internal {

// What a problem is found to need, once its default has been timed.
struct TimeNeeded {
  double default_seconds = 0;  // Zero if the default fails.
  double least_seconds = 0;    // For a few trials and a confirmation.
  double recheck_seconds = 0;  // For confirming a choice again.
};

struct SearchTask {
  Store* store;
  Tester* tester;
  const Candidates* candidates;

  Search search;  // What is asked for.
  std::uint64_t seed = 1;
  Timestamp retry_before = 0;  // Configs that failed before then are tried again.
  std::vector<Config> similar;
  std::optional<Config> standing;  // The exact or stale choice.
  bool standing_is_stale = false;

  // Earlier trials, if there are any, have led to no sound choice, so they are confirmed first.
  bool is_unconfirmed = false;

  // There is no search: the standing choice is only compared with the default again.
  bool is_recheck = false;

  // Gives the time by which to be done. A few trials are made even past that, up to the deadline.
  std::function<double(TimeNeeded)> allot;
  double deadline = kForever;
  double grace = 0;  // How far past the deadline confirmation may run.

  std::function<void(Index trials, double gain, double seconds_left)> progress;
  std::function<void()> before_confirming;
  std::function<void(const std::string&)> warn;

  Setup setup() const { return Setup::of(candidates->device().info()); }
  const std::string& key() const { return candidates->problem().key(); }
};

struct JobReport {
  enum class State {
    tuned,
    kept,    // An earlier run had done as much.
    left,    // For lack of time, or of a steady device.
    failed,  // No config works, or the device can't do it.
  };

  State state = State::left;
  std::optional<Choice> choice;  // The exact one, whenever it was made.
  bool was_cut_short = false;    // By the budget.
  Index trials = 0;              // In this run, like the two below.
  Index failures = 0;
  Index disturbances = 0;
  Status error;  // Why it failed, or that its default gives wrong output.
};

}  // namespace hone::internal
