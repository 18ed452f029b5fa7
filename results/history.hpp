// Every run of a database, as one series of times for each benchmark. It holds no raw samples.
#pragma once

#include <map>
#include <set>
#include <string>
#include <vector>

#include "results/run.hpp"

namespace hone::internal {

struct Point {
  const Run* run;
  const Setup* setup;
  const MeasuredConfig* subject;
  double seconds;  // Zero for a failure.
  double spread;
  bool is_throttled;
  bool is_accepted;  // Its owner has said that it is the new normal.
};

// One problem, for one purpose, on one device of one unit in one mode. The driver may change.
struct Series {
  std::string problem;
  Purpose purpose;
  std::vector<Point> points;  // Oldest first, and never empty.

  const Setup& setup() const { return *points.back().setup; }
  const Run& last_run() const { return *points.back().run; }
};

using SeriesPoint = std::pair<const Series*, const Point*>;

// A baseline is made of this many runs.
inline constexpr std::size_t kBaselineRuns = 10;

// Networks, totals and calibrations are read from every run. Layers are read from as many of each
// unit's latest runs as make about `layer_points` in all, and from at least kLeastLayerRuns.
inline constexpr std::size_t kLeastLayerRuns = 30;

struct HistoryScope {
  std::vector<std::string> units;   // Whose series are read. Empty for all.
  std::vector<std::string> labels;  // Layers are also read from the runs that lead up to these.
  std::size_t layer_points = 1'000'000;
};

struct History {
  History() = default;
  History(History&&) = default;  // A copy's points would lead into the original.

  std::vector<Run> runs;  // Of every unit, oldest first.
  std::vector<Series> series;

  std::map<Id, Setup> setups;
  std::set<MeasuredConfig> subjects;
};

// Whether they differ in no more than the driver.
bool is_same_device(const Setup& a, const Setup& b);

}  // namespace hone::internal
