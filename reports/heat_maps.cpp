#include "reports/heat_maps.hpp"

#include <algorithm>
#include <array>
#include <map>
#include <set>

#include "kernels/core/text.hpp"

namespace hone::internal::reports {
namespace {

// Where a variant has none of these, the axes with the most values serve.
constexpr std::array<std::string_view, 7> kLaunchAxes{"group_x", "group_y", "group_size", "group",
                                                      "threads", "split",   "grain"};

struct TriedConfig {
  std::vector<std::string> values;
  double seconds;

  bool operator<(const TriedConfig& other) const {
    return std::pair(seconds == 0, seconds) < std::pair(other.seconds == 0, other.seconds);
  }
};

struct HeatMap {
  std::string variant;
  std::vector<std::string> names;
  std::vector<TriedConfig> tried;  // The fastest first.

  std::vector<std::size_t> axes() const {
    std::vector<std::tuple<bool, Index, Index, std::size_t>> ranks;
    for (std::size_t i = 0; i < names.size(); ++i) {
      std::set<std::string_view> values;
      for (const TriedConfig& each : tried) values.insert(each.values[i]);
      ranks.emplace_back(values.size() < 2,
                         std::ranges::find(kLaunchAxes, names[i]) - kLaunchAxes.begin(),
                         -std::ssize(values), i);
    }
    std::ranges::sort(ranks);
    std::vector<std::size_t> places;
    for (std::size_t i = 0; i < std::min<std::size_t>(ranks.size(), 2); ++i)
      places.push_back(std::get<3>(ranks[i]));
    return places;
  }

  Json json() const {
    const std::vector<std::size_t> places = axes();
    std::set<std::string> taken;
    std::vector<Json> cells;
    for (const TriedConfig& each : tried) {
      std::string cell;
      for (const std::size_t place : places) cell += each.values[place] + " ";
      if (!taken.insert(cell).second) continue;
      cells.push_back(Json::row({Json::microseconds(each.seconds), join(each.values, " ")}));
    }
    return Json::object({{"variant", variant},
                         {"names", Json::row({names.begin(), names.end()})},
                         {"x", places.empty() ? Json() : places[0]},
                         {"y", places.size() < 2 ? Json() : places[1]},
                         {"tried", tried.size()},
                         {"cells", Json::row(cells)}});
  }
};

}  // namespace

Json heat_maps(std::span<const BestTrial> trials, std::size_t variants) {
  std::map<std::vector<std::string>, std::vector<TriedConfig>>
      groups;  // By the variant and its axes.
  for (const BestTrial& trial : trials) {
    const std::vector<std::string_view> words = split(trial.config, ' ');
    std::vector<std::string> names{std::string(words[0])};
    TriedConfig tried{{}, trial.seconds};
    for (const std::string_view word : std::span(words).subspan(1)) {
      names.emplace_back(word.substr(0, word.find('=')));
      tried.values.emplace_back(word.substr(word.find('=') + 1));
    }
    groups[names].push_back(std::move(tried));
  }
  std::vector<HeatMap> sheets;
  for (auto& [names, tried] : groups) {
    std::sort(tried.begin(), tried.end());
    sheets.push_back({names[0], {names.begin() + 1, names.end()}, std::move(tried)});
  }
  std::ranges::sort(sheets,
                    [](const HeatMap& a, const HeatMap& b) { return a.tried[0] < b.tried[0]; });
  std::vector<Json> maps;
  for (const HeatMap& sheet : std::span(sheets).first(std::min(sheets.size(), variants)))
    maps.push_back(sheet.json());
  return Json::row(maps);
}

}  // namespace hone::internal::reports
