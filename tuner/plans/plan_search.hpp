// Improving a plan by races between the leader and a challenger, which is the leader with changes.
//
// A run times every step in its place, so one race tries a change to each of many steps, and each
// change is judged by the steps that it touches. One that looks faster is raced again for fresh
// samples, with the steps after it held still, and joins the leader if it is clearly faster.
#pragma once

#include <deque>

#include "tuner/plans/proposals.hpp"

namespace hone::internal {

class PlanSearch {
 public:
  enum class Ending { spent, trial_limit, budget };

  // All of these outlive it.
  PlanSearch(const PlanTask& task, const Choices& choices, PlanLog& log, JobReport& report)
      : task_(task), choices_(choices), log_(log), report_(report) {}

  // Times `plan`, or the default if that fails, as the first leader.
  Status start(const NetworkPlan& plan);

  // No race is begun that should end after `end`.
  Result<Ending> run(double end);

  const StepList& leader() const { return leader_; }
  double seconds() const;  // Of the leader's steps, in its last race.
  double default_seconds() const { return default_seconds_; }  // Zero until it has started.

  // As the tester's, with the steps compiled ahead.
  Result<Race> race(const StepList& first, const StepList& second, const RaceRules& rules);

 private:
  struct Move {
    NetworkPlan change;   // As it was proposed and is logged.
    NetworkPlan applied;  // With the choices for the steps that it brings in.
    StepKeys keys;        // Those that it touches.
    StepKeys followers;
    int races = 0;
    std::array<std::vector<double>, 2> own;  // The leader's samples, and the challenger's.
    std::array<std::vector<double>, 2> with_followers;

    bool is_option() const { return change.configs.empty(); }
  };
  enum class Admission { taken, later, never };

  Result<StepList> steps_with(const NetworkPlan& change) const;
  Admission define(Move& move) const;
  Admission admit(Move move);
  void admit_from(std::deque<Move>& queue, std::size_t most);
  Status admit_configs();
  Status fill_race(bool takes_new);
  void queue_options();

  Status run_race();
  void isolate(const Race& race);
  Status judge(Move move);
  Status accept(const Move& move, double gain);
  void reject(const Move& move, Trial trial, double gain);

  const PlanTask& task_;
  const Choices& choices_;
  PlanLog& log_;
  JobReport& report_;

  StepList leader_;
  std::map<std::string, double> seconds_;  // Of the leader's steps, by their keys.
  std::map<std::string, StepProposals> proposals_;
  std::deque<Move> retests_;
  std::deque<Move> options_;
  std::set<std::string> known_options_;
  std::deque<Move> suspects_;  // They were in a race that failed.
  std::size_t most_suspects_ = 0;

  // Of the race in hand.
  std::vector<Move> moves_;
  StepKeys changed_;
  StepKeys held_;

  Index races_ = 0;
  double default_seconds_ = 0;
  double saved_ = 0;  // In seconds, by the changes that were accepted.
};

}  // namespace hone::internal
