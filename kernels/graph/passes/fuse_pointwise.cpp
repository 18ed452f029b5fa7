// A pointwise step takes in those that only it reads, so that their results never go to memory.
#include "kernels/graph/passes/rewriting.hpp"

namespace hone::internal {

Graph fuse_pointwise(Graph graph) {
  const Edges edges(graph);
  for (Index place = 0; place < std::ssize(graph.steps); ++place) {
    std::vector<Index> taken;
    const std::optional<Formula> formula = with_producers(graph, edges, place, taken);
    if (!taken.empty() && formula->store_in(graph.steps[place])) take_nodes(graph, place, taken);
  }
  return remove_unused(std::move(graph));
}

}  // namespace hone::internal
