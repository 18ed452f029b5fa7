#include "tuner/search/time_plan.hpp"

#include <algorithm>
#include <array>
#include <cmath>

#include "tuner/worker/timing.hpp"

namespace hone::internal {
namespace {

constexpr std::array<Effort, 7> kEfforts{
    {{16, 12, 90}, {12, 10, 60}, {8, 10, 30}, {6, 6, 18}, {4, 4, 12}, {2, 3, 6}, {1, 0, 3}}};
constexpr Effort kRecheckEffort{1, 0, 30};  // What a budget keeps time for.

// Only a noisy device needs more than these finalists, and they are all held in memory at once. So
// the larger efforts are for problems that they take at most this many seconds on.
constexpr std::size_t kUsualFinalists = 8;
constexpr double kMostThorough = 4;

// The shares of a problem's time that confirming and pausing may take, and the most seconds.
constexpr double kConfirmingShare = 0.3;
constexpr double kPausingShare = 0.2;
constexpr double kMostConfirming = 20;
constexpr double kMostPausing = 20;

// Emptying a CPU's caches for a winner's cold rounds takes about this long. They may run past the
// problem's share, but must fit before the deadline.
constexpr double kColdSeconds = 0.5;
constexpr double kMostColdShare = 0.25;

// A sample is a batch and its warming.
double sample_cost(double seconds) {
  return std::max(1.7 * Stopwatch::kBatchSeconds, seconds + std::min(seconds, 0.02));
}

}  // namespace

void TimePlan::allot(double start, double default_seconds, double trial_cost) {
  default_seconds_ = default_seconds;
  trial_cost_ = trial_cost;
  const double opening = task_.tester->now() - start;
  const double least = opening + kLeastTrials * trial_cost + least_confirmation();
  end_ = task_.allot({default_seconds, least, std::min(least, opening + cost_of(kRecheckEffort))});
  share_ = end_ - start;
  if (task_.setup().backend != Backend::cpu) return;
  cold_reserve_ = std::min(kColdSeconds, kMostColdShare * share_);
  end_ = std::min(end_, task_.deadline - cold_reserve_);
}

// The first replaces the default's figure, since that program may have been cached.
void TimePlan::add_trial_cost(double seconds) {
  trial_cost_ += (seconds - trial_cost_) / std::min(++trials_, 8);
}

void TimePlan::add_request_cost(double cost, double seconds, int samples) {
  const double latency = std::max(cost - samples * sample_cost(seconds), 0.0);
  latency_ += (latency - latency_) / std::min(++requests_, 8);
}

double TimePlan::patience() const { return std::min(kPausingShare * share_, kMostPausing); }

double TimePlan::least_confirmation() const { return cost_of(kEfforts.back()); }

double TimePlan::confirmation_reserve() const {
  const auto finalists = std::ranges::count_if(log_.entries(), [&](const auto& each) {
    return each.second.seconds <= kFinalistMargin * log_.best();
  });
  return cost_of(effort_within(kConfirmingShare * share_, finalists));
}

Effort TimePlan::effort_within(double seconds, std::size_t finalists) const {
  for (Effort effort : kEfforts) {
    const double most = effort.finalists > kUsualFinalists ? kMostThorough : kMostConfirming;
    effort.finalists = std::clamp<std::size_t>(finalists, 1, effort.finalists);
    if (cost_of(effort) <= std::min(seconds, most)) return effort;
  }
  return kEfforts.back();
}

// Each finalist is prepared and verified again first.
double TimePlan::cost_of(const Effort& effort) const {
  const double fastest = std::isfinite(log_.best()) ? log_.best() : 0;
  return (effort.finalists + 1.0) * trial_cost_ + effort.samples() * latency_ +
         (effort.samples() - effort.final_rounds) * sample_cost(fastest) +
         effort.final_rounds * sample_cost(default_seconds_);
}

}  // namespace hone::internal
