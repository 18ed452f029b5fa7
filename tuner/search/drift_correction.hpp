// Keeps a change in the device's speed from misranking a search's trials. It times the probe now
// and then, notes the pace at which each config ran, and repeats those that only ran at a slow one.
#pragma once

#include <map>

#include "tuner/confirm/drift_monitor.hpp"
#include "tuner/search/time_plan.hpp"
#include "tuner/search/trial_runner.hpp"

namespace hone::internal {

class DriftCorrection {
 public:
  // All four outlive this. `on_adjusted` follows each change to a config's adjusted time.
  DriftCorrection(Tester& tester, const TrialLog& log, TrialRunner& runner, TimePlan& time,
                  std::function<void(const Config&)> on_adjusted)
      : tester_(tester),
        log_(log),
        runner_(runner),
        time_(time),
        on_adjusted_(std::move(on_adjusted)) {}

  // Once the problem has its share of time. The probe is the default, if that works.
  void start(const Config& default_config);
  bool has_started() const { return monitor_.has_value(); }
  DriftMonitor& monitor() { return *monitor_; }

  // If the probe has failed, the fastest config that works becomes it. False if there is none.
  bool find_probe();
  const Config& probe() const { return *probe_; }

  // A config's time as it would have been at the pace at which this run began. That is only a
  // guess, so it steers the search and nominates finalists, but is never stored.
  double adjusted(const TrialLog::Entry& entry) const;

  // A config that works has had a trial.
  void note_trial(const Config& config) { unpaced_.push_back(config); }
  Status check_if_due();

  // After the last trial: waits for the device's best speed to return, and makes the last repeats.
  Status finish();

  // What the search must leave of the problem's time, for confirming and for pauses.
  double reserve() const { return time_.confirmation_reserve() + monitor_->likely_pauses(); }

 private:
  // Of a config's trials in this run.
  struct Conditions {
    double pace = kForever;  // The best that any had: the slower of those before and after it.
    int trials = 0;
  };

  DriftMonitor::TakePace take_pace();
  double last_pause() const { return time_.hurry_at() - time_.least_confirmation(); }
  Status check();
  std::vector<Config> due_for_repeat() const;

  Tester& tester_;
  const TrialLog& log_;
  TrialRunner& runner_;
  TimePlan& time_;
  std::function<void(const Config&)> on_adjusted_;

  std::optional<DriftMonitor> monitor_;
  std::optional<Config> probe_;
  double paced_at_ = 0;
  double pace_cost_ = 0;
  double first_pace_ = 0;
  double last_pace_ = 0;
  std::vector<Config> unpaced_;  // Tried since the pace was last taken.
  std::map<std::string, Conditions> conditions_;
};

}  // namespace hone::internal
