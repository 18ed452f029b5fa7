// A depthwise convolution and a layer normalisation of each pixel's channels become one step.
#include <algorithm>
#include <array>

#include "kernels/core/syntax.hpp"
#include "kernels/geometry/convolution.hpp"
#include "kernels/geometry/reduction.hpp"
#include "kernels/graph/fusions.hpp"
#include "kernels/graph/passes/rewriting.hpp"

namespace hone::internal {
namespace {

// Whether its lines are the runs of `length` elements in memory, with their weights in that order.
bool normalises_runs(const Problem& norm, Index length) {
  const Reduction r = Reduction::of(norm);
  return r.kind == Reduction::Kind::normalise && length > 1 && r.view.length() == length &&
         r.view.offset(true, length - 1) == length - 1 &&
         (norm.layout() == Layout::nchw || norm.attributes().list("axes").size() == 1);
}

}  // namespace

Graph fuse_norms(Graph graph, const Fuses& fuses) {
  const Edges edges(graph);
  for (Index place = 0; place < std::ssize(graph.steps); ++place) {
    Step& norm = graph.steps[place];
    if (!is_step_of(norm, "layer_norm")) continue;
    const Index writer = edges.writers[norm.inputs[0]];
    if (writer == Edges::kNone || edges.readers[norm.inputs[0]] != place) continue;
    const Step& conv = graph.steps[writer];
    if (!is_step_of(conv, "conv")) continue;
    const Convolution c = Convolution::of(conv.problem);
    if (!c.is_depthwise() || c.layout != Layout::nhwc || !c.activation.is_identity() ||
        !normalises_runs(norm.problem, c.channels)) {
      continue;
    }
    std::string line = fmt::format("depthwise_norm layout=nhwc dtype={}", to_string(c.dtype));
    for (const char* name : {"input", "kernel", "stride", "pad", "dilation"}) {
      line += fmt::format(" {}={}", name, conv.problem.attributes().text(name));
    }
    for (const char* name : {"epsilon", "act", "slope"}) {
      line += fmt::format(" {}={}", name, norm.problem.attributes().text(name));
    }
    Result<Problem> fused = parse_problem(line);
    if (!fused || !fuses(*fused, std::array{conv.problem, norm.problem})) continue;
    norm.problem = *std::move(fused);
    norm.inputs = conv.inputs;
    norm.constants.insert(norm.constants.begin(), conv.constants.begin(), conv.constants.end());
    take_nodes(graph, place, {writer});
  }
  return remove_unused(std::move(graph));
}

}  // namespace hone::internal
