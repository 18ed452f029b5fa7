#include "reports/retention.hpp"

#include <algorithm>
#include <map>
#include <set>

namespace hone::internal::reports {
namespace {

constexpr Timestamp kWeek = Timestamp{7} * 24 * 3600 * 1'000'000;

using UnitMode = std::pair<std::string_view, std::string_view>;

// For each unit and mode with an open regression, the first run that it needs.
std::map<UnitMode, const Run*> first_needed(const Comparison& comparison) {
  std::map<UnitMode, const Run*> needed;
  for (const Finding& finding : comparison.findings) {
    if (!finding.is_regression() || finding.baseline.empty()) continue;
    const Point* const oldest = finding.series->points.data();
    const Point* const last = finding.baseline.back();
    const Index back = finding.cause == Cause::drift
                           ? last - oldest
                           : std::min<Index>(last - oldest, kBaselineRuns);
    const Run* const first = (last - back)->run;
    const Run*& known = needed.try_emplace({first->unit, first->mode}, first).first->second;
    known = std::min(known, first);
  }
  return needed;
}

}  // namespace

std::vector<const Run*> runs_to_remove(const History& history, const Comparison& comparison,
                                       const Retention& retention) {
  std::map<UnitMode, std::vector<const Run*>> units;
  for (const Run& run : history.runs) units[{run.unit, run.mode}].push_back(&run);
  std::set<const Run*> accepted;
  for (const Series& series : history.series) {
    for (const Point& point : series.points) {
      if (point.is_accepted) accepted.insert(point.run);
    }
  }
  const std::map<UnitMode, const Run*> needed = first_needed(comparison);
  std::vector<const Run*> removed;
  for (const auto& [unit, runs] : units) {
    std::map<Timestamp, std::string_view> labels;  // Of each week's first night.
    for (const Run* run :
         std::span(runs).first(runs.size() - std::min(runs.size(), retention.latest))) {
      if (retention.before > 0 && run->started_at >= retention.before) break;
      if (needed.contains(unit) && run >= needed.at(unit)) break;
      const bool is_sample =
          run->state == RunState::finished &&
          labels.try_emplace(run->started_at / kWeek, run->label).first->second == run->label;
      if (!retention.thins || !(is_sample || accepted.contains(run))) removed.push_back(run);
    }
  }
  return removed;
}

}  // namespace hone::internal::reports
