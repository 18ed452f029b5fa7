#include "tuner/search/drift.hpp"

#include <algorithm>

namespace hone::internal {
namespace {

constexpr double kFirstPause = 0.02;
constexpr double kLongestPause = 3;

}  // namespace

double DriftWatch::judge(double pace) {
  const double drift = paces_.empty() ? 1 : pace / paces_[paces_.size() / 2];
  if (!is_steady(drift)) ++disturbances_;
  if (drift > kTolerance) return drift;
  if (!is_steady(drift)) paces_.clear();  // It was the earlier paces that were disturbed.
  paces_.insert(std::ranges::upper_bound(paces_, pace), pace);
  return drift;
}

Status DriftWatch::settle(const std::function<Result<double>()>& take_pace) {
  const double usual = paces_[paces_.size() / 2];
  for (double pause = kFirstPause;; pause *= 2) {
    const double start = tester_->now();
    // Half of what patience is left is kept for the next time.
    const bool is_last = pause > std::min(patience_ / 4, kLongestPause);
    if (!is_last) tester_->pause(pause);
    HONE_ASSIGN(const double pace, take_pace());
    patience_ -= tester_->now() - start;
    if (pace <= kTolerance * usual) return {};
    if (!is_last) continue;
    paces_ = {pace};
    return {};
  }
}

}  // namespace hone::internal
