// A pass is a function from a graph to one with the same outputs. Each has a file in passes/.
#pragma once

#include <set>

#include "kernels/graph/graph.hpp"

namespace hone::internal {

// All the passes that pay on every device. A package holds the result, and its steps are the
// model's layers. It loads no constant but scalars and what quantises, and does without those that
// fail to load.
Graph optimise(Graph graph);

// What runs: an optimised graph with a layout for each step, and the conversions between them.
// `layout` is that of the convolutions, but for those at the places `in_nchw`.
Graph lay_out(const Graph& graph, Layout layout = Layout::nhwc,
              const std::set<Index>& in_nchw = {});
bool takes_a_layout(const Step& step);  // Whether it is such a convolution.

// Those that optimise() runs, in its order.
Graph remove_unused(Graph graph);
Graph fuse_quantising(Graph graph);
Graph fuse_tables(Graph graph);
Graph fold_constants(Graph graph);
Graph inline_scalars(Graph graph);
Graph fold_pads(Graph graph);
Graph recognise_norms(Graph graph);
Graph fold_scales(Graph graph);
Graph recognise_activations(Graph graph);
Graph fuse_activations(Graph graph);
Graph fuse_pointwise(Graph graph);

}  // namespace hone::internal
