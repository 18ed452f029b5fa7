// Drops the steps and tensors that no output depends on. Other passes leave what they have replaced
// to this one.
#include <algorithm>
#include <ranges>

#include "kernels/graph/passes.hpp"

namespace hone::internal {

Graph remove_unused(Graph graph) {
  std::vector<bool> is_read(graph.tensors.size());
  for (const Port& output : graph.outputs) is_read[output.tensor] = true;
  std::vector<Step> kept;
  for (Step& step : std::views::reverse(graph.steps)) {
    if (std::ranges::none_of(step.outputs, [&](TensorId id) { return is_read[id]; })) continue;
    for (const auto* read : {&step.inputs, &step.constants}) {
      for (const TensorId id : *read) {
        if (id != kNoTensor) is_read[id] = true;
      }
    }
    kept.push_back(std::move(step));
  }
  std::ranges::reverse(kept);

  Graph result{{}, std::move(kept), std::move(graph.inputs), std::move(graph.outputs)};
  std::vector<TensorId> places(graph.tensors.size(), kNoTensor);
  const auto renumber = [&](TensorId& id) {
    if (id == kNoTensor) return;
    if (places[id] == kNoTensor) places[id] = result.add(std::move(graph.tensors[id]));
    id = places[id];
  };
  for (Port& input : result.inputs) renumber(input.tensor);
  for (Step& step : result.steps) {
    for (auto* ids : {&step.inputs, &step.constants, &step.outputs}) {
      std::ranges::for_each(*ids, renumber);
    }
  }
  for (Port& output : result.outputs) renumber(output.tensor);
  return result;
}

}  // namespace hone::internal
