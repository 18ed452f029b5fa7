// Which of the jobs are still to be done on one device, by what the database holds, and in what
// order. Making a problem's spaces takes a fraction of a millisecond, so in a very long list most
// jobs are examined only when their turn comes. Jobs are named by their places.
#pragma once

#include "tuner/runtime/lookup.hpp"
#include "tuner/schedule/tuner.hpp"

namespace hone::internal {

class Worklist {
 public:
  struct Item {
    Candidates candidates;
    Selection own;               // The problem's exact or stale choice, if it has one.
    Search search;               // What is asked for.
    bool is_unconfirmed = true;  // No search of this space has ended.
  };

  // All of these outlive it. The tester is only a clock.
  Worklist(const Catalog& catalog, Store& store, const DeviceUnderTest& tested,
           std::span<const Job> jobs, const TuneOptions& options, double budget_for_each);

  // The jobs that may need work: stale ones, those without a choice, and then the rest, each the
  // costliest first. If the costliest has been too much for this budget, the cheapest are first.
  Result<std::vector<std::size_t>> survey();

  // Reads the choices that have been added since. A large database is read less often.
  Status refresh(bool is_needed);

  // Nothing if there is nothing to do, and then the report says why. With `resumes`, a search that
  // has ended goes on.
  Result<std::optional<Item>> examine(std::size_t job, bool resumes);

  // The job had the whole budget, and got no choice.
  Status mark_too_costly(std::size_t job, Search search);

  std::vector<Config> similar_to(const Candidates& candidates) const;
  Timestamp retry_before() const { return retry_before_; }

  std::vector<JobReport> reports;

 private:
  enum class Urgency { has_choice, no_choice, stale };

  Result<std::optional<Urgency>> urgency_of(std::size_t job);
  Urgency guess_urgency(std::size_t job);
  Result<bool> has_retries(const Candidates& candidates) const;

  const Catalog* catalog_;
  Store* store_;
  Device* device_;
  Tester* clock_;
  Setup setup_;
  std::span<const Job> jobs_;
  const TuneOptions* options_;
  double budget_for_each_;
  Timestamp retry_before_;
  Choices choices_;
  double refresh_at_ = 0;
};

}  // namespace hone::internal
