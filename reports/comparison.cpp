#include "reports/comparison.hpp"

#include <algorithm>
#include <cmath>
#include <deque>
#include <future>
#include <map>
#include <optional>
#include <set>
#include <thread>

#include "kernels/core/text.hpp"
#include "reports/estimates.hpp"
#include "reports/replay.hpp"

namespace hone::internal::reports {
namespace {

constexpr Timestamp kSilence = Timestamp{2} * 24 * 3600 * 1'000'000;

// Each end of a drift is at least this long.
constexpr std::size_t kDriftNights = 5;

constexpr std::size_t kStepBaselineNights = 5;

using Runs = std::set<const Run*>;

std::vector<double> levels_in(const std::vector<JudgedPoint>& nights, const Runs& runs) {
  std::vector<double> levels;
  for (const JudgedPoint& night : nights) {
    if (runs.contains(night.point->run)) levels.push_back(night.level);
  }
  return levels;
}

const Point* last_in(const Series& series, const Runs& runs) {
  const auto found = std::find_if(series.points.rbegin(), series.points.rend(),
                                  [&](const Point& point) { return runs.contains(point.run); });
  return found != series.points.rend() ? &*found : nullptr;
}

Runs runs_of(std::span<const JudgedPoint> nights) {
  Runs runs;
  for (const JudgedPoint& night : nights) runs.insert(night.point->run);
  return runs;
}

// The series of one unit in one mode.
class UnitComparer {
 public:
  UnitComparer(std::vector<const Series*> series, const CompareOptions& options)
      : series_(std::move(series)),
        options_(options),
        nights_(replay(series_, options.min_effect)) {
    for (const Series* each : series_) {
      for (const Point& point : each->points) {
        if (point.run->state != RunState::finished) continue;
        std::vector<const Series*>& held = contents_[point.run];
        if (!is_calibration(each->purpose)) held.push_back(each);
      }
    }
  }

  void find(std::vector<Finding>& findings) const {
    const Runs now = options_.new_label.empty() ? last_night({}) : labelled(options_.new_label);
    Runs before = options_.old_label.empty() ? last_night(now) : labelled(options_.old_label);
    if (options_.new_label.empty())
      std::erase_if(before, [&](auto run) { return now.contains(run); });
    if (now.empty()) return;
    for (std::size_t i = 0; i < series_.size(); ++i) {
      const Series& series = *series_[i];
      if (is_calibration(series.purpose)) continue;
      const Point* point = last_in(series, now);
      const Point* earlier = last_in(series, before);
      if (point == nullptr && earlier == nullptr) continue;
      Finding& finding =
          findings.emplace_back(finding_at(series, point != nullptr ? *point : *earlier));
      if (point == nullptr) {
        finding.verdict = Verdict::vanished;
        finding.old_seconds = earlier->seconds;
        finding.detail = "it was last in " + earlier->run->label;
      } else if (point->seconds <= 0) {
        finding.verdict =
            point->subject->outcome == Outcome::wrong ? Verdict::wrong : Verdict::failed;
        finding.detail = point->subject->message;
      } else if (options_.old_label.empty()) {
        against_recent(nights_[i], finding);
      } else {
        against_pinned(nights_[i], before, now, finding);
      }
    }
  }

 private:
  Runs labelled(const std::string& label) const {
    Runs runs;
    for (const auto& [run, held] : contents_) {
      if (run->label == label) runs.insert(run);
    }
    return runs;
  }

  // The last run that is not among `later`, with those just before it that share its label and none
  // of its benchmarks: a night may be several commands.
  Runs last_night(const Runs& later) const {
    Runs runs;
    std::set<const Series*> seen;
    for (auto each = contents_.end(); each != contents_.begin();) {
      const auto& [run, held] = *--each;
      if (later.contains(run)) continue;
      if (!runs.empty() &&
          (run->label != (*runs.begin())->label ||
           std::ranges::any_of(held, [&](auto one) { return seen.contains(one); }))) {
        break;
      }
      runs.insert(run);
      seen.insert(held.begin(), held.end());
    }
    return runs;
  }

  static Finding finding_at(const Series& series, const Point& point) {
    const Run& run = *point.run;
    const std::string options =
        run.options + (run.options.empty() || run.mode.empty() ? "" : " ") + run.mode;
    return {.unit = run.unit,
            .setup = *point.setup,
            .mode = run.mode,
            .problem = series.problem,
            .purpose = series.purpose,
            .command = bench_command_for(series.problem, point.setup->backend,
                                         point.subject->config, options),
            .series = &series,
            .point = &point};
  }

  // How much slower the calibrations of a device were in some runs than in others.
  double machine_change(const Finding& finding, const Runs& before, const Runs& after) const {
    std::vector<std::pair<Purpose, double>> changes;
    for (std::size_t i = 0; i < series_.size(); ++i) {
      if (!is_calibration(series_[i]->purpose) ||
          !is_same_device(series_[i]->setup(), finding.setup))
        continue;
      const std::vector<double> old_levels = levels_in(nights_[i], before);
      const std::vector<double> new_levels = levels_in(nights_[i], after);
      if (old_levels.empty() || new_levels.empty()) continue;
      changes.emplace_back(series_[i]->purpose, median(new_levels) - median(old_levels));
    }
    return machine_change_of(changes, finding.is_layer());
  }

  void set_change(Finding& finding, double old_level, double new_level, Margin margin) const {
    finding.old_seconds = std::exp(old_level);
    finding.new_seconds = std::exp(new_level);
    finding.ratio = ratio_of(new_level - old_level, margin);
    finding.detectable = detectable_in(finding.ratio, options_.min_effect);
  }

  // The last of `nights`, and those shortly before it on which the same thing ran.
  static void set_baseline(Finding& finding, std::span<const JudgedPoint> nights) {
    finding.baseline.clear();
    for (const JudgedPoint& night : nights.last(std::min(nights.size(), kStepBaselineNights))) {
      const bool is_like = night.point->subject == nights.back().point->subject &&
                           night.verdict != Verdict::slower && !night.is_machine;
      if (is_like || &night == &nights.back()) finding.baseline.push_back(night.point);
    }
  }

  static void explain(Finding& finding, const Point& before, const Point& after, bool is_machine,
                      double machine) {
    if (is_machine) {
      finding.cause = Cause::machine;
      finding.detail = MachineEffect::between(before, after, machine).reason();
      if (before.run->governor != after.run->governor) {
        finding.detail += fmt::format("; the governor went from {} to {}", before.run->governor,
                                      after.run->governor);
      }
    } else if (finding.verdict == Verdict::slower || finding.verdict == Verdict::faster) {
      finding.cause = cause_between(before, after, finding.purpose, finding.detail);
      finding.since = after.run->label;
      if (finding.verdict == Verdict::faster && finding.cause == Cause::unknown &&
          machine < std::log(finding.ratio.ratio) / 2) {
        finding.cause = Cause::machine;
        finding.detail = "the calibration kernels were faster too";
      }
    }
  }

  void against_recent(const std::vector<JudgedPoint>& all, Finding& finding) const {
    const auto tonight = std::ranges::find(all, finding.point, &JudgedPoint::point);
    const JudgedPoint& night = *tonight;
    finding.new_seconds = finding.point->seconds;
    finding.verdict = night.verdict;
    finding.is_accepted = finding.point->is_accepted;
    if (night.verdict == Verdict::added) return;
    set_change(finding, night.baseline, night.level, night.margin);
    set_baseline(finding, std::span(all).first(night.before + 1));
    explain(finding, *all[night.before].point,
            *(night.is_machine ? night : all[night.opened]).point, night.is_machine, night.machine);
    if (night.verdict != Verdict::slower && !night.is_machine && !finding.is_accepted)
      find_drift({all.begin(), tonight + 1}, finding);
  }

  // A baseline of recent runs follows a slow drift. So the latest nights are also held against the
  // fastest stretch between change points, back to the last acceptance.
  void find_drift(std::span<const JudgedPoint> nights, Finding& finding) const {
    const auto accepted =
        std::find_if(nights.rbegin(), nights.rend(),
                     [](const JudgedPoint& night) { return night.point->is_accepted; });
    if (accepted != nights.rend()) nights = nights.last(accepted - nights.rbegin() + 1);
    std::vector<JudgedPoint> ordinary;
    std::ranges::remove_copy(nights, std::back_inserter(ordinary), true, &JudgedPoint::is_machine);
    nights = ordinary;
    std::vector<double> levels(nights.size());
    std::ranges::transform(nights, levels.begin(), &JudgedPoint::level);
    const auto level_of = [&](std::size_t begin, std::size_t end) {
      return median(
          {levels.begin() + static_cast<Index>(begin), levels.begin() + static_cast<Index>(end)});
    };
    const double least = 2 * std::log1p(options_.min_effect);
    std::size_t begin = 0;
    for (const std::size_t end : change_points(levels)) {
      const std::size_t first = std::exchange(begin, end);
      if (end - first < kDriftNights || end + kDriftNights > nights.size()) continue;
      const double was = level_of(first, end);
      const double is = level_of(nights.size() - kDriftNights, nights.size());
      const double machine = machine_change(finding, runs_of(nights.subspan(first, end - first)),
                                            runs_of(nights.last(kDriftNights)));
      const Margin margin = nights.back().margin * std::sqrt(2.0 / kDriftNights);
      const double machine_effect =
          MachineEffect::between(*nights[end - 1].point, *finding.point, machine).change;
      if (is - was - std::max(machine_effect, 0.0) <
              std::max({least, margin.above, margin.below}) ||
          levels.back() - was < (is - was) / 2 ||
          (finding.cause == Cause::drift && std::exp(was) >= finding.old_seconds)) {
        continue;
      }
      set_change(finding, was, is, margin);
      set_baseline(finding, nights.subspan(first, end - first));
      finding.verdict = Verdict::slower;
      finding.since = nights[end].point->run->label;
      cause_between(*nights[end - 1].point, *finding.point, finding.purpose, finding.detail);
      finding.detail =
          fmt::format("it crept up over {} runs; {}", nights.size() - end, finding.detail);
      finding.cause = Cause::drift;
    }
  }

  void against_pinned(const std::vector<JudgedPoint>& nights, Runs before, const Runs& now,
                      Finding& finding) const {
    const JudgedPoint& night = *std::ranges::find(nights, finding.point, &JudgedPoint::point);
    // An acceptance moves a pinned baseline up to itself, but two labels are taken at their word.
    for (const JudgedPoint& each : nights) {
      if (!options_.new_label.empty() || !each.point->is_accepted || before.empty() ||
          each.point->run <= *before.rbegin()) {
        continue;
      }
      if (&each == &night) finding.is_accepted = true;
      if (&each < &night) before = {each.point->run};
    }
    const std::vector<double> old_levels = levels_in(nights, before);
    const std::vector<double> new_levels = levels_in(nights, now);
    finding.new_seconds = std::exp(median(new_levels));
    if (old_levels.empty()) return;

    // A night's margin is against a baseline of several, and here both sides may be single nights.
    const JudgedPoint& last_old =
        *std::find_if(nights.rbegin(), nights.rend(),
                      [&](const JudgedPoint& each) { return before.contains(each.point->run); });
    const Margin margin =
        night.margin * std::sqrt(std::max(1.0 / old_levels.size() + 1.0 / new_levels.size(), 0.5));
    const double machine = machine_change(finding, before, now);
    set_change(finding, median(old_levels), median(new_levels), margin);
    set_baseline(finding, {&last_old, 1});
    bool is_machine = false;
    finding.verdict = judge(std::log(finding.ratio.ratio), margin,
                            MachineEffect::between(*last_old.point, *finding.point, machine).change,
                            options_.min_effect, is_machine);
    explain(finding, *last_old.point, *finding.point, is_machine, machine);
  }

  std::vector<const Series*> series_;
  const CompareOptions& options_;
  std::vector<std::vector<JudgedPoint>> nights_;
  std::map<const Run*, std::vector<const Series*>>
      contents_;  // Of the finished runs, oldest first.
};

// Refuses a name that no run has, and lists the latest that some do.
Status check_known(const History& history, const std::string& name, std::string Run::* field,
                   std::string_view kind) {
  if (name.empty() || std::ranges::count(history.runs, name, field) > 0) return {};
  std::vector<std::string> known;
  for (auto run = history.runs.rbegin(); run != history.runs.rend() && known.size() < 8; ++run) {
    const std::string quoted = quote((*run).*field);
    if (std::ranges::count(known, quoted) == 0) known.push_back(quoted);
  }
  return bad_input("no run has the {} {}; the latest have {}", kind, quote(name),
                   join(known, ", "));
}

}  // namespace

Result<Comparison> compare(const History& history, const CompareOptions& options) {
  for (const std::string& label : {options.old_label, options.new_label}) {
    HONE_TRY(check_known(history, label, &Run::label, "label"));
  }
  for (const std::string& unit : options.units)
    HONE_TRY(check_known(history, unit, &Run::unit, "unit"));

  std::map<std::string, const Run*> latest;
  for (const Run& run : history.runs) {
    if (!options.units.empty() && std::ranges::count(options.units, run.unit) == 0) continue;
    if (options.new_label.empty() || run.label == options.new_label) latest[run.unit] = &run;
  }
  Comparison comparison;
  for (const auto& [unit, run] : latest) {
    comparison.units.push_back(
        {run,
         options.new_label.empty() && history.runs.back().started_at - run->started_at > kSilence});
  }
  std::map<std::pair<std::string, std::string>, std::vector<const Series*>> groups;
  for (const Series& series : history.series) {
    const Run& run = series.last_run();
    if (latest.contains(run.unit)) groups[{run.unit, run.mode}].push_back(&series);
  }
  // A fleet's units are judged on all the cores.
  std::deque<std::future<std::vector<Finding>>> judged;
  const std::size_t cores = std::max(std::thread::hardware_concurrency(), 1U);
  for (const auto& group : groups) {
    if (judged.size() > cores) judged[judged.size() - cores - 1].wait();
    judged.push_back(std::async(std::launch::async, [&group, &options] {
      std::vector<Finding> findings;
      UnitComparer(group.second, options).find(findings);
      return findings;
    }));
  }
  for (const auto& [key, series] : groups) {
    std::vector<Finding> findings = judged.front().get();
    judged.pop_front();
    // Of a unit that didn't finish tonight, only what is still open is news.
    const bool is_current = latest[key.first]->state == RunState::finished;
    for (Finding& finding : findings) {
      if (is_current || finding.verdict <= Verdict::slower)
        comparison.findings.push_back(std::move(finding));
    }
  }
  comparison.sort();
  return comparison;
}

}  // namespace hone::internal::reports
