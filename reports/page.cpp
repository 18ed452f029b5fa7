// The page's data. page/data.js reads it, and describes its shape.
#include "reports/page.hpp"

#include <algorithm>
#include <array>
#include <boost/algorithm/string/replace.hpp>
#include <cmath>
#include <map>

#include "kernels/core/syntax.hpp"
#include "kernels/graph/least_work.hpp"
#include "reports/estimates.hpp"
#include "reports/formats.hpp"
#include "reports/heat_maps.hpp"
#include "reports/page_steps.hpp"
#include "reports/wording.hpp"

namespace hone::internal::reports {
namespace {

// These keep the page quick to open however large the database is.
constexpr std::size_t kMostRuns = 400;  // Of each unit.
constexpr std::size_t kMostMaps = 12000;
constexpr std::size_t kMostLayerSeries = 3000;

// A unit's backend in one mode, or with no unit a device class that has only been tuned.
using DeviceKey =
    std::tuple<std::string, std::string, Backend, std::string, std::string, int, std::string>;

DeviceKey key_of(const std::string& unit, const std::string& mode, const Setup& setup) {
  return {unit, mode, setup.backend, setup.name, setup.traits, setup.threads, setup.cores};
}

// Of the config's own algorithm, which the roofline goes by.
Json least_flops(const std::string& key, const std::string& config_text) {
  const Result<Problem> problem = parse_problem(key);
  const Result<Config> config = Config::parse(config_text);
  return problem && config ? static_cast<Index>(LeastWork::of(*problem, *config).flops) : 0;
}

class PageData {
 public:
  PageData(Store& store, const History& history) : store_(store) {
    for (const Run& run : history.runs) runs_[run.unit].push_back(&run);
    for (auto& [unit, runs] : runs_) {
      runs.erase(runs.begin(), runs.end() - static_cast<Index>(std::min(runs.size(), kMostRuns)));
    }
  }

  Status add(std::span<const Series* const> all,
             std::map<const Series*, const Finding*>& findings) {
    const auto has_steps = [](const Series* each) {
      return each->purpose == Purpose::tuned && is_network_or_total(each->problem);
    };
    const std::size_t networks = std::ranges::count_if(all, has_steps);
    std::vector<std::vector<Json::Field>> fields;
    std::vector<SeriesPoint> nights;
    for (const Series* series : all) {
      const Course course = course_of(*series);
      fields.push_back(fields_of(*series, course, findings[series]));
      if (!has_steps(series)) continue;
      for (const Point* point :
           nights_to_show(course.measured, course.changes, findings[series], networks)) {
        nights.emplace_back(series, point);
      }
    }
    HONE_ASSIGN(const auto records, store_.network_records(nights));
    for (std::size_t i = 0, night = 0; i < all.size(); ++i) {
      std::vector<Json> own;
      for (; night < nights.size() && nights[night].first == all[i]; ++night) {
        if (records[night])
          own.push_back(steps_.night(place_of(*nights[night].second), *records[night]));
      }
      if (has_steps(all[i])) fields[i].emplace_back("nights", Json::row(own));
      series_.push_back(Json::object(fields[i]));
    }
    return {};
  }

  // The newest choice of each device class and problem, with its trials.
  Status add(const Choices& choices) {
    std::map<std::pair<DeviceKey, Id>, const Choices::Row*> newest;
    for (const Choices::Row& row : choices.rows()) {
      if (row.choice.is_plan()) continue;  // A network shows by its benchmarks.
      const Choices::Row*& kept = newest[{key_of("", "", choices.setup_of(row)), row.problem}];
      if (kept == nullptr || kept->choice.confirmed_at < row.choice.confirmed_at) kept = &row;
    }
    for (const auto& [key, row] : newest) {
      const Setup& setup = choices.setup_of(*row);
      const Choice& choice = row->choice;
      std::set<std::size_t>& users = users_[key.first];
      if (users.empty()) users.insert(device_place("", "", setup));
      std::vector<BestTrial> trials;
      if (choices_.size() < kMostMaps) {
        HONE_ASSIGN(trials, store_.best_trials(setup, choice.problem));
      }
      const std::string options =
          setup.threads > 0 ? fmt::format("--threads {}", setup.threads) : "";
      choices_.push_back(Json::object(
          {{"devices", Json::row({users.begin(), users.end()})},
           {"problem", problem_place(choice.problem)},
           {"config", choice.config},
           {"flops", least_flops(choice.problem, choice.config)},
           {"time", Json::microseconds(choice.seconds)},
           {"default_time", Json::microseconds(choice.default_seconds)},
           {"command", bench_command_for(choice.problem, setup.backend, choice.config, options)},
           {"maps", heat_maps(trials, std::max<std::size_t>(kMostMaps / newest.size(), 1))}}));
    }
    return {};
  }

  Json json(const Comparison& comparison, std::size_t left_out) {
    std::vector<Json> units;
    for (const UnitState& unit : comparison.units) {
      std::vector<Json> runs;
      for (const Run* run : runs_[unit.run->unit]) {
        runs.push_back(Json::row(
            {run->label, format_date(run->started_at), run->commit, to_string(run->state)}));
      }
      units.push_back(Json::object({{"latest", as_json(unit)}, {"runs", Json::row(runs)}}));
    }
    return Json::object({{"headline", comparison.headline()},
                         {"status", static_cast<int>(comparison.code())},
                         {"units", Json::list(units)},
                         {"devices", Json::list(devices_.items)},
                         {"problems", Json::list(problems_.items)},
                         {"series", Json::list(series_)},
                         {"left_out", left_out},
                         {"tally", tally_of(comparison)},
                         {"step_sets", steps_.sets()},
                         {"texts", steps_.texts()},
                         {"choices", Json::list(choices_)}});
  }

 private:
  // The finished points that the page has, and the places in them at which the level shifts.
  struct Course {
    std::vector<const Point*> measured;
    std::vector<std::size_t> changes;
  };

  static Json tally_of(const Comparison& comparison) {
    std::array<Index, kVerdicts> counts{};
    for (const Finding& each : comparison.findings)
      counts[static_cast<int>(each.verdict)] += each.is_total() ? 0 : 1;
    std::vector<Json::Field> fields;
    fields.reserve(counts.size());
    for (int i = 0; const Index count : counts)
      fields.emplace_back(to_string(static_cast<Verdict>(i++)), count);
    return Json::object(fields);
  }

  std::size_t place_of(const Point& point) {
    const std::vector<const Run*>& runs = runs_[point.run->unit];
    return std::ranges::lower_bound(runs, point.run) - runs.begin();
  }

  Course course_of(const Series& series) {
    const Run* const first = runs_[series.last_run().unit][0];
    Course course;
    std::vector<double> levels;
    for (const Point& point : series.points) {
      if (point.run < first || point.seconds <= 0 || point.run->state != RunState::finished)
        continue;
      course.measured.push_back(&point);
      levels.push_back(std::log(point.seconds));
    }
    course.changes = change_points(levels);
    // A new model is marked where it came, in place of any shift that was found close by.
    for (std::size_t at = 1; at < levels.size(); ++at) {
      if (structure_in(*course.measured[at - 1]->subject) ==
          structure_in(*course.measured[at]->subject))
        continue;
      std::erase_if(course.changes,
                    [at](std::size_t each) { return each + 2 >= at && each <= at + 2; });
      course.changes.insert(std::ranges::lower_bound(course.changes, at), at);
    }
    return course;
  }

  std::vector<Json::Field> fields_of(const Series& series, const Course& course,
                                     const Finding* finding) {
    const Run& last = series.last_run();
    const std::vector<const Run*>& runs = runs_[last.unit];
    const std::size_t first = place_of(series.points[0]);
    std::vector<Json> times(runs.size() - first);
    for (const Point& point : series.points) {
      if (point.run >= runs[0]) times[place_of(point) - first] = Json::microseconds(point.seconds);
    }
    std::vector<Json> changes;
    for (const std::size_t at : course.changes) {
      std::string detail;
      const Point& after = *course.measured[at];
      const Cause cause = cause_between(*course.measured[at - 1], after, series.purpose, detail);
      changes.push_back(Json::row({place_of(after), to_string(cause)}));
    }
    const std::size_t device = device_place(last.unit, last.mode, series.setup());
    users_[key_of("", "", series.setup())].insert(device);
    const std::string& config = series.points.back().subject->config;
    const bool has_baseline = finding != nullptr && !finding->baseline.empty();
    return {{"device", device},
            {"problem", problem_place(series.problem)},
            {"purpose", to_string(series.purpose)},
            {"config", config},
            {"flops", least_flops(series.problem, config)},
            {"first", first},
            {"times", Json::row(times)},
            {"changes", Json::row(changes)},
            {"baseline", has_baseline ? place_of(*finding->baseline.back()) : Json()},
            {"finding", finding == nullptr ? Json()
                                           : (finding->is_layer() ? as_json(*finding)
                                                                  : network_as_json(*finding))}};
  }

  std::size_t device_place(const std::string& unit, const std::string& mode, const Setup& setup) {
    return devices_.place_of(key_of(unit, mode, setup), [&] {
      return Json::object({{"unit", unit},
                           {"mode", mode},
                           {"backend", to_string(setup.backend)},
                           {"name", setup.name},
                           {"driver", setup.driver},
                           {"threads", setup.threads}});
    });
  }

  std::size_t problem_place(const std::string& key) {
    return problems_.place_of(key, [&] {
      const Result<Problem> problem = parse_problem(key);
      if (!problem)
        return Json::object(
            {{"key", key}, {"layer", key}, {"layout", ""}, {"flops", 0}, {"bytes", 0}});
      const std::string_view layout = problem->has_layout() ? to_string(problem->layout()) : "";
      return Json::object({{"key", key},
                           {"layer", layer_of(key)},
                           {"layout", layout},
                           {"flops", problem->flops()},
                           {"bytes", problem->bytes()}});
    });
  }

  Store& store_;
  std::map<std::string, std::vector<const Run*>> runs_;
  Listing<DeviceKey> devices_;
  Listing<std::string> problems_;
  std::map<DeviceKey, std::set<std::size_t>> users_;  // The devices of each device class.
  std::vector<Json> series_;
  std::vector<Json> choices_;
  PageSteps steps_;
};

}  // namespace

Result<std::string> render_page(Store& store, const History& history,
                                const Comparison& comparison) {
  std::map<const Series*, const Finding*> findings;
  for (const Finding& finding : comparison.findings) findings[finding.series] = &finding;
  std::set<std::string_view> units;
  for (const UnitState& unit : comparison.units) units.insert(unit.run->unit);
  // Every network and calibration goes in, and then as many layers as fit, those with news first.
  std::vector<const Series*> all;
  for (const Series& series : history.series) {
    if (units.contains(series.last_run().unit)) all.push_back(&series);
  }
  const auto layers = std::ranges::stable_partition(all, [](const Series* each) {
    return is_calibration(each->purpose) || is_network_or_total(each->problem);
  });
  std::ranges::stable_partition(layers, [&](const Series* each) {
    return findings[each] != nullptr && is_news(*findings[each]);
  });
  const std::size_t left_out = layers.size() - std::min(layers.size(), kMostLayerSeries);
  all.resize(all.size() - left_out);
  std::ranges::sort(all);
  PageData data(store, history);
  HONE_TRY(data.add(all, findings));
  HONE_ASSIGN(const Choices choices, store.choices());
  HONE_TRY(data.add(choices));
  // Within a script, only '<' can begin markup.
  return fmt::format(
      "{}{}{}", page_before_data(),
      boost::replace_all_copy(data.json(comparison, left_out).text(), "<", "\\u003c"),
      page_after_data());
}

}  // namespace hone::internal::reports
