// What "correct" means for a whole network.
//
// A floating-point output is within 1e-3 of its largest magnitude in the float64 reference, or 2e-2
// if the network has any f16 tensor. Rounding can tip a comparison or an argmax, so up to that
// share of the elements of any other output may differ.
#pragma once

#include <optional>
#include <vector>

#include "kernels/graph/graph.hpp"

namespace hone::internal {

// Floats have unit variance. Integers that index a table are valid for it, bytes take any value,
// and the rest, which are mostly masks, are 0 or 1.
std::vector<Bytes> seeded_inputs(const Graph& graph);

class NetworkReference {
 public:
  // It outlives this. Nothing is evaluated until the first comparison.
  explicit NetworkReference(const Graph& graph) : graph_(&graph) {}

  // With outputs for the seeded inputs that stand in for the reference's.
  NetworkReference(const Graph& graph, std::vector<Bytes> expected)
      : graph_(&graph), expected_(std::move(expected)) {}

  const std::vector<Bytes>& inputs();

  // Gives the largest error as a share of its output's scale, or Code::wrong_output with the place
  // and both values.
  Result<double> compare(const std::vector<Bytes>& outputs);

 private:
  const Graph* graph_;
  std::optional<std::vector<Bytes>> inputs_;
  std::optional<std::vector<Bytes>> expected_;
};

}  // namespace hone::internal
