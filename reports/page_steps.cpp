#include "reports/page_steps.hpp"

#include <algorithm>
#include <set>

#include "kernels/core/text.hpp"

namespace hone::internal::reports {
namespace {

// These keep the page quick to open however large the fleet is.
constexpr std::size_t kMostNights = 10'000;  // Of all networks, beside those round changes.
constexpr std::size_t kMostChanges = 3;
constexpr std::size_t kMostNodes = 12;  // Of a step.

}  // namespace

std::vector<const Point*> nights_to_show(std::span<const Point* const> measured,
                                         std::span<const std::size_t> changes,
                                         const Finding* finding, std::size_t networks) {
  const auto latest =
      measured.last(std::min(measured.size(), std::max<std::size_t>(kMostNights / networks, 2)));
  std::set<const Point*> nights(latest.begin(), latest.end());
  for (const std::size_t at : changes.last(std::min(changes.size(), kMostChanges))) {
    nights.insert({measured[at - 1], measured[at]});
  }
  if (finding != nullptr && !finding->baseline.empty() &&
      std::ranges::binary_search(measured, finding->baseline.back())) {
    nights.insert(finding->baseline.back());
  }
  return {nights.begin(), nights.end()};
}

std::size_t PageSteps::text_place(const std::string& text) {
  return texts_.place_of(text, [&] { return Json(text); });
}

Json PageSteps::night(std::size_t run, const NetworkRecord& record) {
  const std::size_t set = sets_.place_of(record.steps, [&] {
    std::vector<Json> steps;
    for (const MeasuredStep& step : *record.steps) {
      std::vector<std::string> nodes = step.nodes;
      nodes.resize(std::min(nodes.size(), kMostNodes));
      if (step.nodes.size() > kMostNodes) nodes.emplace_back("…");
      steps.push_back(Json::row({text_place(step.problem), step.count, text_place(step.config),
                                 text_place(join(nodes, ", "))}));
    }
    return Json::row(steps);
  });
  const auto row_of = [](const std::vector<double>& seconds) {
    std::vector<Json> times(seconds.size());
    std::ranges::transform(seconds, times.begin(), Json::microseconds);
    return Json::row(times);
  };
  return Json::row({run, set, Json::microseconds(record.median_seconds),
                    Json::microseconds(record.p99_seconds), row_of(record.step_seconds),
                    row_of(record.least_seconds)});
}

}  // namespace hone::internal::reports
