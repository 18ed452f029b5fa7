#include "tuner/schedule/budget.hpp"

#include <algorithm>
#include <cmath>

namespace hone::internal {
namespace {

// The problems to come may need more than those so far.
constexpr double kCaution = 1.5;

// A recheck's need leaves out its pauses and its rounds with empty caches.
constexpr double kRecheckCaution = 1.2;

// For its weight, a problem gets at most this many times as much as the earlier ones did.
constexpr double kMostFavour = 2;

// In operations. Devices do about ten in the time that they move a byte.
double rough_cost(const Problem& problem) {
  return problem.flops() + 10.0 * static_cast<double>(problem.bytes());
}

}  // namespace

double rough_weight(const Job& job) {
  return rough_cost(job.problem) * static_cast<double>(job.count);
}

Budget::Budget(std::span<const Job> jobs) : jobs_(jobs), needs_(jobs.size()) {
  for (const Job& job : jobs) rough_weights_.push_back(rough_weight(job));
}

// In seconds. The time of a problem that has not been measured is scaled from those that have.
double Budget::weight(std::size_t job) const {
  const double seconds = needs_[job].default_seconds;
  if (seconds > 0) return seconds * static_cast<double>(jobs_[job].count);
  return rough_weights_[job] * (measured_cost_ > 0 ? measured_seconds_ / measured_cost_ : 1e-11);
}

double Budget::total_weight(std::span<const std::size_t> jobs) const {
  double total = 0;
  for (const std::size_t job : jobs) total += weight(job);
  return total;
}

double Budget::first_share(std::span<const std::size_t> pending, TimeNeeded need, double left) {
  needs_[pending[0]] = need;
  usual_least_ += (need.least_seconds - usual_least_) / std::min(++shares_, 4);
  if (need.default_seconds > 0) {
    measured_seconds_ += need.default_seconds;
    measured_cost_ += rough_cost(jobs_[pending[0]].problem);
  }
  if (!std::isfinite(left)) return left;
  const auto others = static_cast<double>(pending.size() - 1);
  const double spare = std::max(left - need.least_seconds - others * kCaution * usual_least_, 0.0);
  double rate = spare / total_weight(pending);
  if (granted_weight_ > 0) rate = std::min(rate, kMostFavour * granted_seconds_ / granted_weight_);
  const double own = weight(pending[0]);
  granted_seconds_ += rate * own;
  granted_weight_ += own;
  return std::min(need.least_seconds + rate * own, left);
}

double Budget::second_share(std::span<const std::size_t> pending, TimeNeeded need,
                            double left) const {
  const double share = left * weight(pending[0]) / total_weight(pending);
  return std::min(std::max(share, need.least_seconds), left);
}

double Budget::recheck_share(std::span<const std::size_t> pending, TimeNeeded need,
                             double left) const {
  const double spare = std::max(left - for_rechecks(pending), 0.0);
  return need.recheck_seconds + spare * weight(pending[0]) / total_weight(pending);
}

double Budget::for_rechecks(std::span<const std::size_t> jobs) const {
  double total = 0;
  for (const std::size_t job : jobs) total += kRecheckCaution * needs_[job].recheck_seconds;
  return total;
}

std::vector<std::size_t> Budget::worth_resuming(std::vector<std::size_t> jobs, double left) const {
  std::ranges::stable_sort(jobs, std::greater{}, [&](std::size_t job) { return weight(job); });
  std::vector<std::size_t> resumed;
  double total = 0;
  for (const std::size_t job : jobs) {
    const double share = left * weight(job) / (total + weight(job));
    if (share < (resumed.empty() ? 1 : 2) * needs_[job].least_seconds) continue;
    resumed.push_back(job);
    total += weight(job);
  }
  return resumed;
}

}  // namespace hone::internal
