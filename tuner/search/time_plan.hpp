// How one problem's share of the budget is divided between trials, pauses and confirmation.
#pragma once

#include "tuner/confirm/confirmation.hpp"
#include "tuner/search/search_task.hpp"
#include "tuner/search/trial_log.hpp"

namespace hone::internal {

class TimePlan {
 public:
  // Both outlive this.
  TimePlan(const SearchTask& task, const TrialLog& log) : task_(task), log_(log) {}

  // Asks for the problem's share, which began at `start`. The default's trial took `trial_cost`.
  void allot(double start, double default_seconds, double trial_cost);

  // The seconds that another trial of a working config took.
  void add_trial_cost(double seconds);

  // A request for so many `samples` of a config that runs in `seconds` took `cost`. On a busy
  // machine, most of that is spent waiting for a core.
  void add_request_cost(double cost, double seconds, int samples);

  double end() const { return end_; }

  // When a confirmation must hurry, if it is to end before the deadline.
  double hurry_at() const { return task_.deadline + task_.grace / 2 - cold_reserve_; }

  double trial_cost() const { return trial_cost_; }
  double default_seconds() const { return default_seconds_; }

  // The most seconds for waiting out a slow device.
  double patience() const;

  // The seconds that the smallest confirmation takes, and that the search should leave for one.
  double least_confirmation() const;
  double confirmation_reserve() const;

  // The most that `seconds` allow, when so many configs are near enough to the best.
  Effort effort_within(double seconds, std::size_t finalists) const;

 private:
  double cost_of(const Effort& effort) const;

  const SearchTask& task_;
  const TrialLog& log_;
  double end_ = kForever;
  double share_ = kForever;
  double default_seconds_ = 0;
  double trial_cost_ = 0;
  int trials_ = 0;
  double latency_ = 0;  // Of a request to the worker.
  int requests_ = 0;
  double cold_reserve_ = 0;
};

}  // namespace hone::internal
