// Measures configs, and commits, counts and reports their trials.
#pragma once

#include <utility>

#include "tuner/search/search_task.hpp"
#include "tuner/search/trial_log.hpp"

namespace hone::internal {

class TrialRunner {
 public:
  static constexpr int kTrialSamples = 5;

  // All three outlive this. `on_trial` follows each trial that is recorded.
  TrialRunner(const SearchTask& task, TrialLog& log, JobReport& report,
              std::function<void(const Config&)> on_trial)
      : task_(task), log_(log), report_(report), on_trial_(std::move(on_trial)) {}

  // One trial of the search. Gives whether the config works.
  Result<bool> try_config(const Config& config);

  // The least of fresh samples, with the config kept prepared. They are recorded only if it is new
  // or fails, which is an error.
  Result<double> sample(const Config& config, Sampling sampling);

  // Whether sample()'s last error was the config's, so that the others can go on. Asking clears it.
  bool take_config_failure() { return std::exchange(has_config_failed_, false); }

 private:
  Status record(const Config& config, const Trial& trial);

  const SearchTask& task_;
  TrialLog& log_;
  JobReport& report_;
  std::function<void(const Config&)> on_trial_;
  bool has_config_failed_ = false;
  bool has_shown_log_ = false;
};

}  // namespace hone::internal
