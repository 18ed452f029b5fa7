// The end of a search: nominates the finalists, has them confirmed, and stores the choice.
#pragma once

#include "tuner/search/drift_correction.hpp"

namespace hone::internal {

// What ended the trials. With `earlier_run`, they are a run's that stored no choice.
enum class SearchEnd { budget, trial_limit, space, earlier_run };

// All of these outlive it.
struct Chooser {
  const SearchTask& task;
  TrialLog& log;
  TrialRunner& runner;
  const TimePlan& time;
  DriftCorrection& drift;
  JobReport& report;
  std::optional<Config> chosen;  // By an earlier call, so that it now stands.

  // It fails if no config works, or if time runs out.
  Status choose(SearchEnd end);

 private:
  std::vector<Config> finalists() const;
  ConfirmationPlan plan(SearchEnd end) const;
  Status store(const Verdict& verdict, SearchEnd end);
};

}  // namespace hone::internal
