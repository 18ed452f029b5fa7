// Notices when the device itself changes speed, from heat or a busy neighbour, by the times of one
// config that is measured again and again: the probe. Such a time is a pace.
#pragma once

#include <algorithm>
#include <functional>
#include <span>
#include <vector>

#include "tuner/worker/tester.hpp"

namespace hone::internal {

class DriftMonitor {
 public:
  static constexpr double kTolerance = 1.25;

  // A pace is the least of this many of the probe's samples.
  static constexpr int kSamples = 3;

  using TakePace = std::function<Result<double>()>;

  // `patience` is how long it may pause in all: half while searching, and half while confirming.
  DriftMonitor(Tester& tester, double patience)
      : tester_(&tester), patience_(patience / 2), reserve_(patience / 2) {}

  // Gives a pace as a multiple of the usual one. A pace that isn't slow becomes part of the usual.
  double judge(double pace);

  // The same for a block of final rounds. It takes most of its samples to show a faster device,
  // since one alone may be luck, and the blocks before would be thrown away for it.
  double judge_block(std::span<const double, kSamples> samples);

  static bool is_steady(double drift) { return drift <= kTolerance && drift >= 1 / kTolerance; }

  // Needs a pace to have been judged.
  double usual() const { return paces_[paces_.size() / 2]; }

  // After a slow pace: keeps a GPU busy, in case it has dozed, and then pauses for longer and
  // longer until the usual one is back. If patience ends first, or the time `until`, the device has
  // a new usual pace.
  Status settle(const TakePace& take_pace, double until);

  // Before confirming: if it has settled for a slower pace than it once had, waits for that again.
  Status recover(const TakePace& take_pace, double until);

  // The seconds that it may still pause for, once the device has been disturbed.
  double likely_pauses() const {
    return disturbances_ > 0 ? std::max(patience_, 0.0) + reserve_ : 0;
  }

  // For a new probe.
  void forget();

  Index disturbances() const { return disturbances_; }

 private:
  static constexpr int kVainWakings = 2;

  Result<bool> wake(const TakePace& take_pace, double until);

  Tester* tester_;
  int wakings_left_ = kVainWakings;
  double patience_;
  double reserve_;
  std::vector<double> paces_;    // Rising. Their median is the usual pace.
  double lost_pace_ = kForever;  // The fastest usual pace that was given up.
  Index disturbances_ = 0;
};

}  // namespace hone::internal
