// A pointwise step's constant input of one element becomes a number in its expression.
#include <cmath>

#include "kernels/graph/passes/quantising.hpp"
#include "kernels/graph/passes/rewriting.hpp"

namespace hone::internal {
namespace {

std::optional<Expression> literal_of(const Tensor& tensor) {
  if (!tensor.is_constant() || tensor.elements != 1) return std::nullopt;
  const Result<SharedBytes> loaded = tensor.load();
  if (!loaded) return std::nullopt;
  const float value = decode(loaded->bytes, tensor.dtype)[0];
  // A literal is a float, so it has no larger whole numbers exactly, and no sign on its zero.
  if (!is_float(tensor.dtype) && std::abs(value) >= 0x1p24F) return std::nullopt;
  if (value == 0 && std::signbit(value)) return std::nullopt;
  Result<Expression> literal = Expression::parse(fmt::format("{}", value));
  return literal ? std::optional(*std::move(literal)) : std::nullopt;
}

// A scale stays out of the key, so that a new calibration keeps the tuning, unless the step can
// then join its neighbour.
bool quantises_alone(const Graph& graph, const Edges& edges, const Step& step) {
  if (!is_quantise(step) && !is_dequantise(step)) return false;
  const Index beside =
      is_quantise(step) ? edges.writers[step.inputs[0]] : edges.readers[step.outputs[0]];
  return beside < 0 || !Formula::of(graph.steps[beside]);
}

}  // namespace

Graph inline_scalars(Graph graph) {
  const Edges edges(graph);
  for (Step& step : graph.steps) {
    const std::optional<Formula> formula = Formula::of(step);
    if (!formula || quantises_alone(graph, edges, step)) continue;
    Formula fewer{formula->expression, {}, formula->shape, formula->to};
    std::vector<Expression> variables;
    for (const Formula::Input& input : formula->inputs) {
      const std::optional<Expression> literal = literal_of(graph.tensors[input.tensor]);
      variables.push_back(literal ? *literal : Formula::variable(fewer.inputs.size()));
      if (!literal) fewer.inputs.push_back(input);
    }
    const Result<Expression> expression = formula->expression.with(variables);
    if (!expression || fewer.inputs.empty() || fewer.inputs.size() == formula->inputs.size() ||
        fewer.computes_floats() != formula->computes_floats()) {
      continue;
    }
    fewer.expression = *expression;
    fewer.store_in(step);
  }
  return remove_unused(std::move(graph));
}

}  // namespace hone::internal
