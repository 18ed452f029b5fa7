// One walk over a graph that finds its tensors' shapes and offers each node to the import rules.
#pragma once

#include <functional>

#include "kernels/onnx/graph.hpp"

namespace hone::internal {

struct Resolution {
  // For each node, its problem or why it is skipped. An empty reason is for a type with no rule.
  std::vector<Result<ImportedNode>> nodes;
  std::vector<std::string> dimensions;  // The names that --dim may give.
};

// Fills in the inputs of the graph's nodes. `on_node` is told of each before libonnx sees it.
Result<Resolution> resolve_shapes(Graph& graph, const std::map<std::string, Index>& dimensions,
                                  const std::function<void(const Node&)>& on_node);

}  // namespace hone::internal
