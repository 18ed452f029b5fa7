#include "kernels/graph/fusions.hpp"

#include <limits>

namespace hone::internal {

Fuses fusion_rule(CandidateCache& candidates) {
  const auto seconds = [&candidates](const Problem& problem) {
    const Result<const Candidates*> all = candidates.of(problem);
    return all ? (*all)->estimate((*all)->default_config())
               : std::numeric_limits<double>::infinity();
  };
  return [seconds](const Problem& fused, std::span<const Problem> parts) {
    double apart = 0;
    for (const Problem& part : parts) apart += seconds(part);
    return seconds(fused) < apart;
  };
}

Graph fuse(Graph graph, const Fuses& fuses) {
  for (const auto fusion : {fuse_attention, fuse_squeeze_excite, fuse_norms, fuse_residuals,
                            fuse_bottlenecks, fuse_views, fuse_movement})
    graph = fusion(std::move(graph), fuses);
  return graph;
}

}  // namespace hone::internal
