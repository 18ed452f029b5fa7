#include "kernels/graph/passes.hpp"

#include "kernels/core/float_mode.hpp"

namespace hone::internal {

Graph optimise(Graph graph) {
  const FloatMode mode;  // Folding is arithmetic.
  for (const auto pass :
       {remove_unused, fuse_quantising, fuse_tables, fold_constants, inline_scalars, fold_pads,
        recognise_norms, fold_scales, recognise_activations, fuse_activations, fuse_pointwise}) {
    graph = pass(std::move(graph));
  }
  return graph;
}

}  // namespace hone::internal
