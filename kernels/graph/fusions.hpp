// Fusions are the passes that pay on some devices and sizes and not on others. Each has a file in
// fusions/, takes a graph from lay_out(), and asks before it joins any steps.
#pragma once

#include "kernels/graph/candidate_cache.hpp"
#include "kernels/graph/graph.hpp"

namespace hone::internal {

// Whether one step of `fused` should replace those of `parts`.
using Fuses = std::function<bool(const Problem& fused, std::span<const Problem> parts)>;

// Yes if the device can run it, and its default should take less time than theirs. The cache must
// outlive the result.
Fuses fusion_rule(CandidateCache& candidates);

Graph fuse(Graph graph, const Fuses& fuses);

// Those that fuse() runs, in its order.
Graph fuse_attention(Graph graph, const Fuses& fuses);
Graph fuse_squeeze_excite(Graph graph, const Fuses& fuses);
Graph fuse_norms(Graph graph, const Fuses& fuses);
Graph fuse_residuals(Graph graph, const Fuses& fuses);
Graph fuse_bottlenecks(Graph graph, const Fuses& fuses);
Graph fuse_views(Graph graph, const Fuses& fuses);
Graph fuse_movement(Graph graph, const Fuses& fuses);

}  // namespace hone::internal
