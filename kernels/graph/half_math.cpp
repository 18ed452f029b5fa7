#include "kernels/graph/half_math.hpp"

#include "kernels/graph/passes/rewriting.hpp"

namespace hone::internal {

Graph with_math(Graph graph, DataType math) {
  for (Step& step : graph.steps) {
    if (math != DataType::f16 || !step.problem.attributes().declares("math") ||
        !is_float(step.problem.dtype()))
      continue;
    step.problem = *with_attributes(step.problem, {{"math", "f16"}});
  }
  return graph;
}

std::set<Index> half_math_steps(const Graph& graph) {
  std::set<Index> places;
  for (Index place = 0; place < std::ssize(graph.steps); ++place) {
    if (graph.steps[place].problem.allows_half_math()) places.insert(place);
  }
  return places;
}

Graph kept_in_f32(Graph graph, const std::set<Index>& places) {
  for (const Index place : half_math_steps(graph)) {
    Problem& problem = graph.steps[place].problem;
    if (places.contains(place)) problem = *with_attributes(problem, {{"math", "f32"}});
  }
  return graph;
}

}  // namespace hone::internal
