// Replays one unit's finished runs in order, to learn each benchmark's
// baseline and noise and which regressions are still open.
#pragma once

#include <span>
#include <vector>

#include "reports/comparison.hpp"

namespace hone::internal::reports {

// How far above and below its baseline noise alone can put a level. The two differ: a machine that
// is mostly idle has slow accidents, and one that is mostly busy has fast ones.
struct Margin {
  double above = 0;
  double below = 0;

  Margin operator*(double factor) const { return {above * factor, below * factor}; }
};

// A measured point, and what was known on its night. Levels are logarithms of seconds.
struct JudgedPoint {
  const Point* point;
  double level;
  double baseline;  // Equal to the level on a series' first night.
  Margin margin;
  double machine = 0;  // How much slower than their baselines the device's calibrations were.
  Verdict verdict = Verdict::added;
  bool is_machine = false;  // It was slower, but no more than the whole machine.

  // Places in the same list. The night of the baseline to look for a cause against, and the first
  // of an open regression, which is otherwise this one.
  std::size_t before = 0;
  std::size_t opened = 0;
};

// The nights of each of `series`, which are those of one unit and mode.
std::vector<std::vector<JudgedPoint>> replay(std::span<const Series* const> series,
                                             double min_effect);

// The ratio of two times whose levels differ by `change`.
Gain ratio_of(double change, Margin margin);

// A host may move a virtual machine's cores apart, so that they share no cache. The handover
// calibration then takes a few times as long, and at least this many.
inline constexpr double kMovedCores = 1.5;

// How much slower a device is for a layer or a network, from the change in level of each of its
// calibrations.
double machine_change_of(std::span<const std::pair<Purpose, double>> calibrations, bool for_layer);

// How much of a rise in level the machine can account for, and why.
struct MachineEffect {
  double change;
  double waiting = 0;  // The share of the run, if crowding is the reason.

  // `calibration` is the change in the device's calibrations.
  static MachineEffect between(const Point& before, const Point& after, double calibration);
  std::string reason() const;
};

// The verdict on a change, given the machine's effect. Sets `is_machine`.
Verdict judge(double change, Margin margin, double machine_effect, double min_effect,
              bool& is_machine);

}  // namespace hone::internal::reports
