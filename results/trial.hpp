// What a search leaves behind besides its choice.
#pragma once

#include <limits>
#include <string>
#include <string_view>
#include <vector>

#include "results/records.hpp"

namespace hone::internal {

enum class Outcome {
  ok,
  failed,  // It didn't compile, or returned an error.
  wrong,
  crashed,
  timeout,
  lost_device,
  zero_time,
};

std::string_view to_string(Outcome outcome);
Outcome parse_outcome(std::string_view text);  // An unknown one reads as `failed`.

// Whether a failure says nothing of its config: the machine lacked memory, disk or processes, or
// someone killed the worker. It goes by the message, so that it serves for rows of any age.
bool is_machine_fault(Outcome outcome, std::string_view message);

// In the message of a failure that is known by other means to be the machine's.
inline constexpr std::string_view kMachineFault = "the machine is the likely cause";

Timestamp timestamp_now();

// One config tried. A row never changes: a repeat is another row.
struct Trial {
  std::string config;
  std::string source_hash;
  std::string strategy;
  Outcome outcome = Outcome::ok;
  std::string message;          // Why it failed.
  std::vector<double> samples;  // Seconds a run.
  double prepare_seconds = 0;   // Compiling and packing weights.
  Timestamp tried_at = 0;

  // The least sample, since a busy machine only ever adds time. Infinite for a failure.
  double seconds() const;
  bool is_machine_fault() const { return internal::is_machine_fault(outcome, message); }
};

// How far a search went before it made its choice, so that one which would go no further is
// skipped.
struct Search {
  static constexpr Index kNoLimit = std::numeric_limits<Index>::max();
  static constexpr double kNoBudget = std::numeric_limits<double>::infinity();

  std::string strategy;
  std::string space_hash;  // Of all the variants that served the problem.

  // Each is set only if it is what ended the search.
  Index trial_limit = kNoLimit;
  double budget_seconds = kNoBudget;  // The command's budget, over its number of problems.

  Timestamp ended_at = 0;

  // A limit of zero marks a problem that had the whole budget, and still got no choice.
  bool came_to_nothing() const { return trial_limit == 0; }

  bool covers(const Search& other) const {
    return strategy == other.strategy && space_hash == other.space_hash &&
           trial_limit >= other.trial_limit && budget_seconds >= other.budget_seconds;
  }
};

}  // namespace hone::internal
