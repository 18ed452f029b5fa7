// The changes to a plan that are worth trying. A change is itself a plan, of a few entries.
#pragma once

#include <deque>
#include <memory>
#include <optional>

#include "tuner/plans/plan_log.hpp"
#include "tuner/plans/step_list.hpp"
#include "tuner/search/strategy.hpp"

namespace hone::internal {

// A layout in `change` is toggled, and its other entries replace the plan's.
NetworkPlan with_change(NetworkPlan plan, const NetworkPlan& change);

// Each fusion the other way, then the layout of each distinct convolution, and of all at once.
std::vector<NetworkPlan> option_changes(const Graph& optimised, const StepList& leader);

// The configs for one step. First come its openings: its choice as a layer, its best trials alone,
// its default and other counts of threads. A guided search then goes on from the times in place.
class StepProposals {
 public:
  // `seconds` are those of `leading`, for all the step's instances. Everything outlives the result.
  static Result<StepProposals> make(const PlanTask& task, const Choices& choices,
                                    const PlanLog& log, const StepList::Entry& leading,
                                    double seconds);

  bool has_openings() const { return !openings_.empty(); }
  bool is_spent() const { return openings_.empty() && guided_ == nullptr; }

  // One that has not been tried. Nothing once it is spent.
  std::optional<NetworkPlan> propose(const Config& leading);

  // `gain` is over the leading config, and zero for a failure.
  void observe(const Config& config, double gain);
  void promote(const Config& config, double gain);

  // Grows with each race by the step's claim on the budget. A guided proposal costs one.
  double credit = 0;

 private:
  StepProposals(const Candidates& candidates, const PlanLog& log, double seconds)
      : candidates_(&candidates), log_(&log), first_seconds_(seconds) {}

  void add_thread_counts(const Config& config);
  std::optional<Config> next(const Config& leading);

  const Candidates* candidates_;
  const PlanLog* log_;
  std::deque<Config> openings_;
  std::unique_ptr<Strategy> guided_;  // Its times are shares of `first_seconds_`.
  double first_seconds_;
  double leading_share_ = 1;
};

}  // namespace hone::internal
