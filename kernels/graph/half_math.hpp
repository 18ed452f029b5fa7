// Which of a network's products may use f16 arithmetic; see core/half_math.hpp.
#pragma once

#include <set>

#include "kernels/graph/graph.hpp"

namespace hone::internal {

// With f16, every product of floats may. With f32, the graph stays as it is.
Graph with_math(Graph graph, DataType math);

// The places of those that may, and the graph in which some of them no longer do.
std::set<Index> half_math_steps(const Graph& graph);
Graph kept_in_f32(Graph graph, const std::set<Index>& places);

}  // namespace hone::internal
