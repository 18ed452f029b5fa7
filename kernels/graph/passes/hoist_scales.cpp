// A function of one tensor and of constants goes before the permute that it follows, where the
// product or normalisation before that can take it in.
#include <algorithm>

#include "kernels/graph/passes/rewriting.hpp"

namespace hone::internal {
namespace {

// The formula on the permute's input. A constant stays as it lies, so it may have one long axis.
std::optional<Formula> before(const Graph& graph, const Step& permute, Formula formula) {
  const Operand& permuted = permute.problem.output();
  const Shape& order = permute.problem.attributes().list("order");
  if (formula.shape != permuted.shape || formula.to != permuted.dtype) return std::nullopt;
  for (Formula::Input& input : formula.inputs) {
    if (input.tensor == permute.outputs[0] && input.shape == permuted.shape) {
      input.tensor = permute.inputs[0];
    } else if (!graph.tensors[input.tensor].is_constant() ||
               std::ranges::max(input.shape) != element_count(input.shape)) {
      return std::nullopt;
    }
    const Shape shape = input.shape;
    for (std::size_t axis = 0; axis < order.size(); ++axis) input.shape[order[axis]] = shape[axis];
  }
  formula.shape = permute.problem.input().shape;
  return formula;
}

}  // namespace

Graph hoist_scales(Graph graph) {
  const Edges edges(graph);
  for (Index start = 0; start < std::ssize(graph.steps); ++start) {
    const Step& writer = graph.steps[start];
    if (writer.constants.empty() || writer.outputs.size() != 1) continue;
    Index place = edges.readers[writer.outputs[0]];
    // A bias or an activation may come first.
    for (int i = 0; i < 4 && place >= 0 && Formula::of(graph.steps[place]); ++i)
      place = edges.readers[graph.steps[place].outputs[0]];
    if (place < 0 || !is_step_of(graph.steps[place], "permute") ||
        graph.steps[place].problem.layout() != Layout::nchw) {
      continue;
    }
    for (Index next = 0; (next = edges.readers[graph.steps[place].outputs[0]]) >= 0; place = next) {
      Step& permute = graph.steps[place];
      Step& reader = graph.steps[next];
      std::optional<Formula> formula = Formula::of(reader);
      if (formula) formula = before(graph, permute, *std::move(formula));
      if (!formula || !formula->store_in(reader)) break;
      permute.inputs = permute.outputs;
      std::swap(permute.outputs, reader.outputs);
      std::swap(permute, reader);
    }
  }
  return graph;
}

}  // namespace hone::internal
