// What got slower, and why. docs/nightly.md describes the verdicts. All of it derives from the
// history alone, so merging files in any order gives the same answer.
#pragma once

#include <optional>
#include <string>
#include <vector>

#include "results/history.hpp"

namespace hone::internal::reports {

// The gravest first.
enum class Verdict { wrong, slower, failed, vanished, inconclusive, faster, added, same };
inline constexpr std::size_t kVerdicts = 8;

enum class Cause { none, model, driver, choice, source, machine, compiler, drift, unknown };

using internal::to_string;
std::string_view to_string(Verdict verdict);  // `added` is "new".
std::string_view to_string(Cause cause);

// What one step adds to a change in its network. Times are of all its occurrences.
struct StepChange {
  MeasuredStep step;        // As it is now, or as it was if it has gone.
  std::string old_problem;  // Where another took the place of this one.
  Index old_count = 0;      // Each count is zero where there is no such step.
  Index new_count = 0;
  double old_seconds = 0;
  double new_seconds = 0;
  Cause cause = Cause::unknown;

  double added() const { return new_seconds - old_seconds; }
};

struct Finding {
  std::string unit;
  Setup setup;
  std::string mode;
  std::string problem;
  Purpose purpose = Purpose::tuned;

  Verdict verdict = Verdict::added;
  double old_seconds = 0;  // Each is zero if there is none.
  double new_seconds = 0;
  Gain ratio;             // The new time over the old, if there are both.
  double detectable = 0;  // The least slowdown that would have been clear: 0.08 for 8%.

  Cause cause = Cause::none;
  std::string detail;  // Of the cause, or of a failure.
  std::string since;   // The label of the run in which a regression opened.
  bool is_accepted = false;
  std::string command;  // That reproduces it.

  const Series* series = nullptr;  // Null where two binaries were compared.
  const Point* point = nullptr;

  std::vector<const Point*> baseline;  // The last few nights that `old_seconds` stands for.

  // Of a network or a total, from describe_networks().
  std::optional<NetworkRecord> network;
  std::vector<StepChange> steps;  // Those that account for a change, the greatest first.

  bool is_layer() const { return !is_network_or_total(problem); }
  bool has_changed() const { return verdict == Verdict::slower || verdict == Verdict::faster; }
  bool is_total() const { return problem.starts_with(kTotalPrefix); }
  std::string_view network_name() const {
    return std::string_view(problem).substr(problem.find('/') + 1);
  }
  bool is_over_limit() const {
    return network && network->limit_seconds > 0 &&
           network->median_seconds > network->limit_seconds;
  }
  bool has_ratio() const { return old_seconds > 0 && new_seconds > 0; }
  bool is_regression() const { return verdict == Verdict::slower && !is_accepted; }
  std::string name() const;  // As Google Benchmark knows it: "cpu/gemm m=1 n=1 k=1/tuned".
};

struct UnitState {
  const Run* run;  // Its latest.

  // It has not run for two days in which others have.
  bool is_silent = false;

  std::string_view state() const { return is_silent ? "silent" : to_string(run->state); }
};

struct Comparison {
  std::vector<UnitState> units;
  std::vector<Finding> findings;

  // The gravest first. Of like verdicts the networks lead, and then the greatest change.
  void sort();

  // "resnet50 is 7% slower: 2 regressions, 1 device dead"
  std::string headline() const;

  // The exit status.
  Code code() const;
};

struct CompareOptions {
  double min_effect = 0.05;
  std::string old_label;           // Empty for each unit's recent runs.
  std::string new_label;           // Empty for its latest.
  std::vector<std::string> units;  // Empty for all.

  HistoryScope scope() const { return {units, {old_label, new_label}}; }
};

// The result points into `history`. A label or a unit that it lacks is Code::bad_input.
Result<Comparison> compare(const History& history, const CompareOptions& options);

// The verdict on a ratio of times with its interval.
Verdict verdict_on(const Gain& ratio, double min_effect);
double detectable_in(const Gain& ratio, double min_effect);

// Of a ratio of times: "7% slower".
std::string change_in_words(double ratio);

// What changed between two points. `detail` gets it in words.
Cause cause_between(const Point& before, const Point& after, Purpose purpose, std::string& detail);

// A `hone bench` command. `options` are already quoted.
std::string bench_command_for(const std::string& problem, Backend backend,
                              const std::string& config, const std::string& options);

}  // namespace hone::internal::reports
