#include "suite/bench/cooling.hpp"

#include <chrono>
#include <thread>

#include "reports/output.hpp"
#include "tuner/worker/timing.hpp"

namespace hone::internal {
namespace {

constexpr int kMostRetakes = 3;
constexpr double kStepSeconds = 0.5;
constexpr double kReadingSeconds = 2;  // Some sensors take milliseconds to read.

}  // namespace

Cooling::Cooling(const std::string& sysfs, double patience, Run& run)
    : sensors_(sysfs), patience_(patience), run_(run) {
  run.governor = sensors_.governor();
}

void Cooling::note_conditions() {
  run_.celsius = std::max(run_.celsius, sensors_.celsius());
  run_.clocks = sensors_.clocks();
  const ThreadTimes times = ThreadTimes::now();
  if (!start_) start_ = times;
  const double waiting = times.waiting - start_->waiting;
  const double running = times.running - start_->running;
  run_.waiting = waiting > 0 && running > 0 ? waiting / (waiting + running) : 0;
  read_at_ = monotonic_seconds();
}

ThermalState Cooling::check() {
  const bool is_throttled = sensors_.is_throttled();
  if (is_throttled || monotonic_seconds() - read_at_ > kReadingSeconds) note_conditions();
  if (!is_throttled) has_given_up_ = false;
  if (is_throttled && !has_given_up_) {
    if (retakes_++ < kMostRetakes && cool_down()) {
      ++run_.retaken;
      return ThermalState::again;
    }
    has_given_up_ = true;
    note("warning: the device stays throttled, so it is measured as it is");
  }
  retakes_ = 0;
  return is_throttled ? ThermalState::throttled : ThermalState::fine;
}

// A device that has only just recovered throttles again at once, so it rests one step more.
bool Cooling::cool_down() {
  if (run_.retaken == 0) note("the device is throttled; waiting for it to cool down");
  const double end = monotonic_seconds() + patience_;
  for (int calm = 0; calm < 2; calm = sensors_.is_throttled() ? 0 : calm + 1) {
    if (calm == 0 && monotonic_seconds() >= end) return false;
    std::this_thread::sleep_for(std::chrono::duration<double>(std::min(kStepSeconds, patience_)));
  }
  return true;
}

}  // namespace hone::internal
