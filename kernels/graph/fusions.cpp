#include "kernels/graph/fusions.hpp"

#include <limits>
#include <unordered_map>

#include "kernels/core/candidates.hpp"

namespace hone::internal {

Fuses fusion_rule(const Catalog& catalog, Device& device) {
  const auto known = std::make_shared<std::unordered_map<std::string, double>>();
  const auto seconds = [&catalog, &device, known](const Problem& problem) {
    const auto [place, is_new] =
        known->emplace(problem.key(), std::numeric_limits<double>::infinity());
    if (!is_new) return place->second;
    if (const Result<Candidates> all = Candidates::of(catalog, problem, device)) {
      place->second = all->estimate(all->default_config());
    }
    return place->second;
  };
  return [seconds](const Problem& fused, std::span<const Problem> parts) {
    double apart = 0;
    for (const Problem& part : parts) apart += seconds(part);
    return seconds(fused) < apart;
  };
}

Graph fuse(Graph graph, const Fuses& fuses) {
  for (const auto fusion : {fuse_attention, fuse_residuals, fuse_bottlenecks})
    graph = fusion(std::move(graph), fuses);
  return graph;
}

}  // namespace hone::internal
