// Who writes and who reads each tensor of a graph, as it was when this was made.
#pragma once

#include "kernels/graph/graph.hpp"

namespace hone::internal {

struct Edges {
  static constexpr Index kNone = -1;
  static constexpr Index kMany = -2;  // Several steps, or the network's caller.

  explicit Edges(const Graph& graph) : writers(graph.tensors.size(), kNone), readers(writers) {
    for (Index i = 0; const Step& step : graph.steps) {
      for (const auto* read : {&step.inputs, &step.constants}) {
        for (const TensorId id : *read) {
          if (id != kNoTensor) readers[id] = readers[id] == kNone || readers[id] == i ? i : kMany;
        }
      }
      for (const TensorId id : step.outputs) writers[id] = i;
      ++i;
    }
    for (const Port& output : graph.outputs) readers[output.tensor] = kMany;
  }

  // Places in Graph::steps.
  std::vector<Index> writers;
  std::vector<Index> readers;
};

}  // namespace hone::internal
