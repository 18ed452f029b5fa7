// The one way that hone times a kernel: a wall clock around a batch of runs that Device::finish()
// ends. The batch is long enough to hide the first launch and the wait, which a single run on a GPU
// would mostly consist of, and no driver's timer has to be trusted.
#pragma once

#include <algorithm>
#include <functional>

#include "kernels/core/prepared.hpp"

namespace hone::internal {

// Seconds on a clock that never steps.
double monotonic_seconds();

class Stopwatch {
 public:
  static constexpr double kBatchSeconds = 1e-3;
  static constexpr Index kLongestBatch = 1 << 16;

  // Runs `run` until a batch lasts `batch_seconds`, which also warms it. The device, and all that
  // `run` or `arguments` refers to, must outlive the result.
  static Result<Stopwatch> warm(Device& device, std::function<Status()> run,
                                double batch_seconds = kBatchSeconds);
  static Result<Stopwatch> warm(Device& device, Prepared& prepared, const Arguments& arguments,
                                double batch_seconds = kBatchSeconds);

  // As warm(), for something that has already run.
  static Result<Stopwatch> calibrate(Device& device, std::function<Status()> run,
                                     double batch_seconds = kBatchSeconds);

  // The seconds of one run, from one batch. A time of zero is refused, with the message kZeroTime.
  Result<double> sample();
  static constexpr const char* kZeroTime = "it took no time, so it can't have run";

  // As sample(), after a quarter of a batch that is not timed. For use after other work has had the
  // caches and let the threads sleep.
  Result<double> sample_after_other_work();

  // From the last batch, which at first is the one that ended the warming.
  double latest() const { return latest_; }
  Index batch() const { return batch_; }

  // Makes a batch at least this many runs.
  void lengthen(Index runs) { batch_ = std::max(batch_, runs); }

 private:
  Stopwatch(Device& device, std::function<Status()> run) : device_(&device), run_(std::move(run)) {}

  Result<double> time(Index runs);

  Device* device_;
  std::function<Status()> run_;
  Index batch_ = 1;
  double latest_ = 0;
};

}  // namespace hone::internal
