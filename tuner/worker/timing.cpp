#include "tuner/worker/timing.hpp"

#include <algorithm>
#include <chrono>
#include <cmath>

namespace hone::internal {
namespace {

// Less than any call that touches memory can take.
constexpr double kLeastSeconds = 1e-9;

// Caches and sleeping threads are lost in a run this long, so it needs no warming after other work.
constexpr double kSelfWarmingSeconds = 20e-3;

}  // namespace

double monotonic_seconds() {
  return std::chrono::duration<double>(std::chrono::steady_clock::now().time_since_epoch()).count();
}

Result<Stopwatch> Stopwatch::warm(Device& device, std::function<Status()> run,
                                  double batch_seconds) {
  HONE_TRY(run());  // A first run may compile, or fault pages in.
  return calibrate(device, std::move(run), batch_seconds);
}

Result<Stopwatch> Stopwatch::calibrate(Device& device, std::function<Status()> run,
                                       double batch_seconds) {
  Stopwatch watch(device, std::move(run));
  HONE_TRY(device.finish());
  while (true) {
    HONE_ASSIGN(const double seconds, watch.time(watch.batch_));
    watch.latest_ = seconds / static_cast<double>(watch.batch_);
    if (seconds >= batch_seconds || watch.batch_ == kLongestBatch) break;
    const double growth = std::min(1.25 * batch_seconds / std::max(seconds, kLeastSeconds), 100.0);
    watch.batch_ = std::min<Index>(std::ceil(watch.batch_ * growth), kLongestBatch);
  }
  if (watch.latest_ < kLeastSeconds) return failure("{}", kZeroTime);
  return watch;
}

Result<Stopwatch> Stopwatch::warm(Device& device, Prepared& prepared, const Arguments& arguments,
                                  double batch_seconds) {
  return warm(device, [&prepared, arguments] { return prepared.run(arguments); }, batch_seconds);
}

Result<double> Stopwatch::time(Index runs) {
  const double start = monotonic_seconds();
  for (Index i = 0; i < runs; ++i) HONE_TRY(run_());
  HONE_TRY(device_->finish());
  return monotonic_seconds() - start;
}

Result<double> Stopwatch::sample() {
  HONE_ASSIGN(const double seconds, time(batch_));
  latest_ = seconds / static_cast<double>(batch_);
  if (latest_ < kLeastSeconds) return failure("{}", kZeroTime);
  return latest_;
}

Result<double> Stopwatch::sample_after_other_work() {
  if (latest_ < kSelfWarmingSeconds) HONE_TRY(time(divide_up(batch_, 4)).status());
  return sample();
}

}  // namespace hone::internal
