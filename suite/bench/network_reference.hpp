// A whole network's outputs on seeded inputs, by the float64 references.
#pragma once

#include <optional>
#include <vector>

#include "kernels/graph/evaluate.hpp"
#include "kernels/verify/network_operands.hpp"

namespace hone::internal {

class NetworkReference {
 public:
  // It outlives this. Nothing is evaluated until the first comparison.
  explicit NetworkReference(const Graph& graph) : graph_(&graph) {}

  // With outputs for the seeded inputs that stand in for the reference's.
  NetworkReference(const Graph& graph, std::vector<Bytes> expected)
      : graph_(&graph), expected_(std::move(expected)) {}

  const std::vector<Bytes>& inputs() {
    if (!inputs_) inputs_ = seeded_inputs(*graph_);
    return *inputs_;
  }

  // As compare_outputs().
  Result<double> compare(const std::vector<Bytes>& outputs) {
    if (!expected_) {
      HONE_ASSIGN(expected_, evaluate(*graph_, inputs()));
      if (const std::optional<Graph> nudged = with_rounding_noise(*graph_)) {
        HONE_ASSIGN(noisy_, evaluate(*nudged, inputs()));
      }
    }
    return compare_outputs(*graph_, outputs, *expected_, noisy_);
  }

 private:
  const Graph* graph_;
  std::optional<std::vector<Bytes>> inputs_;
  std::optional<std::vector<Bytes>> expected_;
  std::vector<Bytes> noisy_;
};

}  // namespace hone::internal
