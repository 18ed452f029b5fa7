// The end of a search: nominates the finalists, has them confirmed, and stores the choice.
#pragma once

#include "tuner/search/drift_correction.hpp"

namespace hone::internal {

// What ended the trials.
enum class SearchEnd { budget, trial_limit, space };

// All of these outlive it.
struct Chooser {
  const SearchTask& task;
  TrialLog& log;
  TrialRunner& runner;
  const TimePlan& time;
  DriftCorrection& drift;
  JobReport& report;

  // It fails if no config works, or if time runs out.
  Status choose(SearchEnd end) const;

 private:
  std::vector<Config> finalists() const;
  ConfirmationPlan plan() const;
  Status store(const Verdict& verdict, SearchEnd end) const;
};

}  // namespace hone::internal
