#include "suite/commands/totals.hpp"

#include <algorithm>

namespace hone::internal {

std::vector<LayoutLayers> layers_by_layout(const Workload& workload) {
  const bool is_one_list = std::ranges::all_of(workload.layers, &Layer::in_every_layout);
  std::vector<LayoutLayers> lists;
  for (const Layout layout : {Layout::nchw, Layout::nhwc}) {
    LayoutLayers list{is_one_list ? "any" : to_string(layout)};
    bool is_used = is_one_list && lists.empty();
    for (const Layer& layer : workload.layers) {
      if (!layer.in_every_layout && layer.problem.layout() != layout) continue;
      is_used = is_used || !layer.in_every_layout;
      list.layers.push_back(&layer);
    }
    if (is_used) lists.push_back(std::move(list));
  }
  return lists;
}

std::vector<Total> totals_of(const Workload& workload,
                             const std::function<const Choice*(const Problem&)>& choice_of) {
  std::vector<Total> totals;
  for (const auto& [layout, layers] : layers_by_layout(workload)) {
    Total& total = totals.emplace_back(Total{layout, std::ssize(layers)});
    for (const Layer* layer : layers) {
      const Choice* choice = choice_of(layer->problem);
      if (choice == nullptr) continue;
      ++total.covered;
      const auto count = static_cast<double>(layer->count);
      total.seconds += count * choice->seconds;
      total.default_seconds += count * choice->seconds * choice->gain.ratio;
      total.has_gain = total.has_gain || choice->gain.low > 1;
    }
  }
  return totals;
}

}  // namespace hone::internal
