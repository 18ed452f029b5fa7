// Zeros around an image become the padding of the conv or the average pool that reads it.
#include "kernels/graph/passes/rewriting.hpp"

namespace hone::internal {
namespace {

// A 1-D layer is an image of one row.
Shape as_image(Shape sizes, Index row) {
  if (sizes.size() == 3) sizes.insert(sizes.begin() + 2, row);
  return sizes;
}

Result<Problem> with_zeros(const Problem& reader, const Problem& pad) {
  const Status unsuited = failure("it doesn't fold");
  const Attributes& own = reader.attributes();
  const Shape before = as_image(pad.attributes().list("before"), 0);
  const Shape after = as_image(pad.attributes().list("after"), 0);
  if (pad.attributes().word("mode") != "constant" || !pad.attributes().is_default("value") ||
      as_image(pad.output().shape, 1) != reader.input().shape || pad.layout() != reader.layout() ||
      before[0] + before[1] + after[0] + after[1] > 0) {
    return unsuited;
  }
  const Padding had = own.padding("pad");
  const Shape sides{had.top + before[2], had.left + before[3], had.bottom + after[2],
                    had.right + after[3]};
  AttributeChanges changes{{"input", to_string(as_image(pad.input().shape, 1))},
                           {"pad", to_string(sides)}};
  if (reader.op().name == "pool") {
    const bool counts_pad = had == Padding{} || own.integer("count_pad") == 1;
    if (own.word("mode") != "average" || !counts_pad || own.is_default("kernel")) return unsuited;
    changes.emplace_back("count_pad", "1");
  }
  return with_attributes(reader, changes);
}

}  // namespace

Graph fold_pads(Graph graph) {
  const Edges edges(graph);
  for (Step& step : graph.steps) {
    if (!is_step_of(step, "conv") && !is_step_of(step, "pool")) continue;
    if (step.problem.is_quantised()) continue;  // Its padding is the zero point.
    const Index writer = edges.writers[step.inputs[0]];
    if (writer == Edges::kNone || !is_step_of(graph.steps[writer], "pad")) continue;
    const Step& pad = graph.steps[writer];
    Result<Problem> padded = with_zeros(step.problem, pad.problem);
    if (!padded) continue;
    step.problem = *std::move(padded);
    step.inputs = pad.inputs;
    step.nodes.insert(step.nodes.end(), pad.nodes.begin(), pad.nodes.end());
  }
  return remove_unused(std::move(graph));
}

}  // namespace hone::internal
