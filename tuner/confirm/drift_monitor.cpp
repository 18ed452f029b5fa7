#include "tuner/confirm/drift_monitor.hpp"

#include <algorithm>
#include <array>
#include <utility>

namespace hone::internal {
namespace {

constexpr double kFirstPause = 0.02;
constexpr double kLongestPause = 3;

// A governor answers a full load well within this.
constexpr double kWakingSeconds = 1;

}  // namespace

double DriftMonitor::judge(double pace) {
  const double drift = paces_.empty() ? 1 : pace / usual();
  if (!is_steady(drift)) ++disturbances_;
  if (drift > kTolerance) return drift;
  if (!is_steady(drift)) paces_.clear();  // It was the earlier paces that were disturbed.
  paces_.insert(std::ranges::upper_bound(paces_, pace), pace);
  return drift;
}

double DriftMonitor::judge_block(std::span<const double, kSamples> samples) {
  std::array<double, kSamples> rising{};
  std::ranges::partial_sort_copy(samples, rising);
  return judge(paces_.empty() ? rising[0] : std::clamp(usual(), rising[0], rising[kSamples / 2]));
}

// Work heats a device that is slow for another reason, so it stops once that seems the likelier.
Result<bool> DriftMonitor::wake(const TakePace& take_pace, double until) {
  if (!tester_->may_doze() || wakings_left_ == 0) return false;
  for (const double end = std::min(tester_->now() + kWakingSeconds, until); tester_->now() < end;) {
    HONE_ASSIGN(const double pace, take_pace());
    if (pace > kTolerance * usual()) continue;
    wakings_left_ = kVainWakings;
    return true;
  }
  --wakings_left_;
  return false;
}

Status DriftMonitor::settle(const TakePace& take_pace, double until) {
  HONE_ASSIGN(const bool has_woken, wake(take_pace, until));
  if (has_woken) return {};
  for (double pause = kFirstPause;; pause *= 2) {
    const double start = tester_->now();
    // The pauses double, so this keeps some patience for the next time.
    const bool is_last = pause > std::min({patience_ / 2, kLongestPause, until - start});
    if (!is_last) tester_->pause(pause);
    HONE_ASSIGN(const double pace, take_pace());
    patience_ -= tester_->now() - start;
    if (pace <= kTolerance * usual()) return {};
    if (!is_last) continue;
    lost_pace_ = std::min(lost_pace_, usual());
    paces_ = {pace};
    return {};
  }
}

Status DriftMonitor::recover(const TakePace& take_pace, double until) {
  patience_ = std::max(patience_, 0.0) + std::exchange(reserve_, 0);
  if (paces_.empty() || usual() <= kTolerance * lost_pace_) return {};
  paces_ = {lost_pace_};
  return settle(take_pace, until);
}

void DriftMonitor::forget() {
  paces_.clear();
  lost_pace_ = kForever;
}

}  // namespace hone::internal
