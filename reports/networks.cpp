#include "reports/networks.hpp"

#include <algorithm>
#include <map>
#include <set>

#include "kernels/core/text.hpp"
#include "reports/estimates.hpp"

namespace hone::internal::reports {
namespace {

// A step is listed if it has this share of the whole change, or if the model changed in it.
constexpr double kLeastShare = 0.1;

using Records = std::span<const std::optional<NetworkRecord>>;

// Each step of the last record, with its median time over those that have the same steps.
std::vector<StepChange> steps_before(Records baseline) {
  std::vector<StepChange> steps;
  const auto& latest = baseline.back()->steps;
  for (std::size_t i = 0; i < latest->size(); ++i) {
    std::vector<double> times;
    for (const std::optional<NetworkRecord>& night : baseline) {
      if (night && night->steps == latest) times.push_back(night->step_seconds[i]);
    }
    const MeasuredStep& step = (*latest)[i];
    steps.push_back({.step = step,
                     .old_count = step.count,
                     .old_seconds = median(times) * static_cast<double>(step.count),
                     .cause = Cause::model});
  }
  return steps;
}

// A step that is new takes the place of one that has gone, if they cover a node of one name. Steps
// with no nodes must have the same operator.
bool replaces(const MeasuredStep& step, const MeasuredStep& gone) {
  if (step.nodes.empty()) return split(step.problem, ' ')[0] == split(gone.problem, ' ')[0];
  return std::ranges::find_first_of(step.nodes, gone.nodes) != step.nodes.end();
}

std::vector<StepChange> changes_between(Records baseline, const NetworkRecord& now, Cause cause) {
  std::vector<StepChange> changes = steps_before(baseline);
  std::map<std::string, std::size_t> places;
  for (std::size_t i = 0; i < changes.size(); ++i) places[changes[i].step.problem] = i;
  std::map<std::string, std::size_t> gone = places;
  for (const MeasuredStep& step : *now.steps) gone.erase(step.problem);
  std::set<std::size_t> free;
  for (const auto& [problem, place] : gone) free.insert(place);

  for (std::size_t i = 0; i < now.steps->size(); ++i) {
    const MeasuredStep& step = (*now.steps)[i];
    const auto [place, is_new] = places.try_emplace(step.problem, changes.size());
    if (is_new) {
      const auto old = std::ranges::find_if(
          free, [&](std::size_t each) { return replaces(step, changes[each].step); });
      if (old == free.end()) {
        changes.emplace_back();
      } else {
        place->second = free.extract(old).value();
        changes[place->second].old_problem = changes[place->second].step.problem;
      }
    }
    StepChange& change = changes[place->second];
    change.cause = is_new || change.old_count != step.count      ? Cause::model
                   : change.step.config != step.config           ? Cause::choice
                   : change.step.source_hash != step.source_hash ? Cause::source
                                                                 : Cause::unknown;
    change.step = step;
    change.new_count = step.count;
    change.new_seconds = now.step_seconds[i] * static_cast<double>(step.count);
  }
  // In the same model, only another plan gives other steps.
  for (StepChange& change : changes) {
    if (change.cause == Cause::model && cause != Cause::model) change.cause = Cause::choice;
  }
  return changes;
}

void account_for_change(Records baseline, Finding& finding) {
  if (!finding.network || baseline.empty() || !baseline.back()) return;
  finding.steps = changes_between(baseline, *finding.network, finding.cause);
  const double whole = finding.new_seconds - finding.old_seconds;
  std::ranges::stable_sort(finding.steps, std::greater(),
                           [&](const StepChange& each) { return each.added() / whole; });
  // A change that is spread evenly still names its greatest part.
  const double least =
      finding.steps.empty() ? 0 : std::min(kLeastShare, finding.steps[0].added() / whole / 2);
  std::erase_if(finding.steps, [&](const StepChange& each) {
    return each.cause != Cause::model && !(each.added() / whole >= least);
  });
}

}  // namespace

bool TimeLimit::applies_to(Backend backend, std::string_view problem) const {
  if (!is_network_or_total(problem)) return false;
  const std::string_view own = problem.substr(problem.find('/') + 1);
  for (const std::string_view spelling : {own, problem}) {
    for (const std::string& start : {std::string(), fmt::format("{}/", to_string(backend))}) {
      if (fmt::format("{}{}/", start, spelling).starts_with(name + "/") &&
          name.size() > start.size() + spelling.size() - own.size()) {
        return true;
      }
    }
  }
  return false;
}

double limit_for(std::span<const TimeLimit> limits, Backend backend, std::string_view problem) {
  double seconds = 0;
  for (const TimeLimit& limit : limits) {
    if (limit.applies_to(backend, problem)) seconds = limit.seconds;
  }
  return seconds;
}

Status check_limits(std::span<const TimeLimit> limits,
                    std::span<const std::pair<Backend, std::string>> networks) {
  for (const TimeLimit& limit : limits) {
    std::set<std::string> names;
    bool is_used = false;
    for (const auto& [backend, problem] : networks) {
      is_used = is_used || limit.applies_to(backend, problem);
      names.insert(quote(problem.substr(problem.find('/') + 1)));
    }
    if (is_used) continue;
    return bad_input("--limit: no network or workload is named {}; there {}", quote(limit.name),
                     names.empty() ? "is none"
                                   : (names.size() == 1 ? "is " : "are ") +
                                         join({names.begin(), names.end()}, ", "));
  }
  return {};
}

Status describe_networks(Store& store, std::span<const TimeLimit> limits, Comparison& comparison) {
  std::vector<Finding*> networks;
  std::vector<SeriesPoint> points;
  for (Finding& finding : comparison.findings) {
    if (finding.is_layer() || finding.verdict == Verdict::vanished) continue;
    networks.push_back(&finding);
    points.emplace_back(finding.series, finding.point);
    if (!finding.has_changed()) continue;
    for (const Point* point : finding.baseline) points.emplace_back(finding.series, point);
  }
  HONE_ASSIGN(const auto records, store.network_records(points));
  Records rest = records;
  for (Finding* finding : networks) {
    finding->network = rest[0];
    const double limit = limit_for(limits, finding->setup.backend, finding->problem);
    if (finding->network && limit > 0 && finding->purpose == Purpose::tuned) {
      finding->network->limit_seconds = limit;
    }
    const std::size_t nights = finding->has_changed() ? finding->baseline.size() : 0;
    account_for_change(rest.subspan(1, nights), *finding);
    rest = rest.subspan(1 + nights);
  }
  return {};
}

}  // namespace hone::internal::reports
