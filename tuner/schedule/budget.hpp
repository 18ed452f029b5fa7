// Sharing a device's time among its problems, by a layer's time multiplied by its count.
//
// Covering every problem comes first, and what the later ones need for that is not known when the
// costliest begin. So a first pass shares out only what it can surely spare, and a second pass,
// which knows every problem's time, shares out what the rechecks of narrow wins won't need.
#pragma once

#include <span>
#include <vector>

#include "tuner/schedule/tuner.hpp"

namespace hone::internal {

// A job's claim before anything has been measured.
double rough_weight(const Job& job);

// Jobs are named by their places in `jobs`.
class Budget {
 public:
  explicit Budget(std::span<const Job> jobs);

  // The first of `pending` gets this much of the seconds that are `left`.
  double first_share(std::span<const std::size_t> pending, TimeNeeded need, double left);
  double second_share(std::span<const std::size_t> pending, TimeNeeded need, double left) const;
  double recheck_share(std::span<const std::size_t> pending, TimeNeeded need, double left) const;

  // The seconds in which each of `jobs`, all begun before, can be confirmed again.
  double for_rechecks(std::span<const std::size_t> jobs) const;

  // Those of `jobs` whose shares are worth beginning and confirming again for, the largest first.
  std::vector<std::size_t> worth_resuming(std::vector<std::size_t> jobs, double left) const;

  // About what a problem has needed of late.
  double usual_least() const { return usual_least_; }

 private:
  double weight(std::size_t job) const;
  double total_weight(std::span<const std::size_t> jobs) const;

  std::span<const Job> jobs_;
  std::vector<double> rough_weights_;
  std::vector<TimeNeeded> needs_;
  int shares_ = 0;
  double usual_least_ = 0;
  double measured_seconds_ = 0;
  double measured_cost_ = 0;
  double granted_seconds_ = 0;  // Beyond the least.
  double granted_weight_ = 0;
};

}  // namespace hone::internal
