// Runs steps on the host by their operators' references: in float64, rounded at each step's output.
#pragma once

#include <map>

#include "kernels/graph/graph.hpp"

namespace hone::internal {

// Takes the bytes of each of Graph::inputs, and gives those of each of Graph::outputs.
Result<std::vector<Bytes>> evaluate(const Graph& graph, const std::vector<Bytes>& inputs);

// The tensors `wanted`, from the steps that they depend on alone. `writers` has the place of the
// step that writes each tensor, or -1, and `known` the inputs.
Result<std::vector<SharedBytes>> evaluate_tensors(const Graph& graph,
                                                  std::span<const Index> writers,
                                                  std::span<const TensorId> wanted,
                                                  std::map<TensorId, SharedBytes> known = {});

}  // namespace hone::internal
