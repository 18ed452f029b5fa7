// Keeps throttled samples out of a run, and notes the conditions in which it was made.
#pragma once

#include "results/run.hpp"
#include "suite/bench/harness.hpp"
#include "suite/bench/sensors.hpp"

namespace hone::internal {

class Cooling {
 public:
  // `patience` is the longest that one cool-down may take, in seconds. `run` outlives this.
  Cooling(const std::string& sysfs, double patience, Run& run);

  // Call it after each repetition. It waits before it answers `again`.
  ThermalState check();

  // Call it once more when the run ends.
  void note_conditions();

 private:
  bool cool_down();

  Sensors sensors_;
  double patience_;
  Run& run_;
  int retakes_ = 0;  // Of this repetition.
  bool has_given_up_ = false;
  double read_at_ = 0;
  std::optional<ThreadTimes> start_;
};

}  // namespace hone::internal
