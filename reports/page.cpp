// The page's data. page/data.js reads it, and describes its shape.
#include "reports/page.hpp"

#include <algorithm>
#include <boost/algorithm/string/replace.hpp>
#include <cmath>
#include <map>

#include "kernels/core/syntax.hpp"
#include "kernels/graph/least_work.hpp"
#include "reports/estimates.hpp"
#include "reports/formats.hpp"
#include "reports/heat_maps.hpp"

namespace hone::internal::reports {
namespace {

// These keep the page quick to open however large the database is.
constexpr std::size_t kMostRuns = 400;  // Of each unit.
constexpr std::size_t kMostMaps = 12000;

// Gives each distinct key a place in a list.
template <typename Key>
struct Listing {
  std::map<Key, std::size_t> places;
  std::vector<Json> items;

  template <typename Make>
  std::size_t place_of(const Key& key, Make make) {
    const auto [found, is_new] = places.try_emplace(key, items.size());
    if (is_new) items.push_back(make());
    return found->second;
  }
};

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

  void add(const Series& series, const Finding* finding) {
    const Run& last = series.last_run();
    const std::vector<const Run*>& runs = runs_[last.unit];
    std::vector<Json> times(runs.size());
    std::vector<const Point*> measured;
    std::vector<double> levels;
    const auto place_of = [&](const Point& point) {
      return std::ranges::lower_bound(runs, point.run) - runs.begin();
    };
    for (const Point& point : series.points) {
      if (point.run < runs[0] || point.seconds <= 0) continue;
      times[place_of(point)] = Json::microseconds(point.seconds);
      if (point.run->state != RunState::finished) continue;
      measured.push_back(&point);
      levels.push_back(std::log(point.seconds));
    }
    std::vector<Json> changes;
    for (const std::size_t at : change_points(levels)) {
      std::string detail;
      const Cause cause = cause_between(*measured[at - 1], *measured[at], series.purpose, detail);
      changes.push_back(Json::row({place_of(*measured[at]), to_string(cause)}));
    }
    const std::size_t device = device_place(last.unit, last.mode, series.setup());
    const std::string& config = series.points.back().subject->config;
    series_.push_back(Json::object({{"device", device},
                                    {"problem", problem_place(series.problem)},
                                    {"purpose", to_string(series.purpose)},
                                    {"config", config},
                                    {"flops", least_flops(series.problem, config)},
                                    {"times", Json::row(times)},
                                    {"changes", Json::row(changes)},
                                    {"finding", finding != nullptr ? as_json(*finding) : Json()}}));
    users_[key_of("", "", series.setup())].insert(device);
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

  Json json(const Comparison& comparison) {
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
                         {"choices", Json::list(choices_)}});
  }

 private:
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
};

}  // namespace

Result<std::string> render_page(Store& store, const History& history,
                                const Comparison& comparison) {
  std::map<const Series*, const Finding*> findings;
  for (const Finding& finding : comparison.findings) findings[finding.series] = &finding;
  PageData data(store, history);
  for (const Series& series : history.series) {
    const std::string& unit = series.last_run().unit;
    if (std::ranges::any_of(comparison.units,
                            [&](const UnitState& each) { return each.run->unit == unit; })) {
      data.add(series, findings[&series]);
    }
  }
  HONE_ASSIGN(const Choices choices, store.choices());
  HONE_TRY(data.add(choices));
  // Within a script, only '<' can begin markup.
  return fmt::format("{}{}{}", page_before_data(),
                     boost::replace_all_copy(data.json(comparison).text(), "<", "\\u003c"),
                     page_after_data());
}

}  // namespace hone::internal::reports
