// A function of a product's output and one more tensor of its size joins the product's `act`. A
// quantised add joins a quantised product as its `add`.
#include <algorithm>
#include <array>

#include "kernels/graph/fusions.hpp"
#include "kernels/graph/passes/rewriting.hpp"

namespace hone::internal {
namespace {

// `product`, followed by `formula`, which reads it as input `own`.
Result<Problem> with_residual(const Problem& product, const Formula& formula, std::size_t own) {
  std::array variables{product.activation().expression(), Formula::variable(1)};
  // A sum is spelt with the residual last, which is the form that kernels know.
  const std::span nodes = formula.expression.nodes();
  const bool is_sum = nodes.size() >= 3 && nodes[0].operation < Operation::number &&
                      nodes[1].operation < Operation::number &&
                      nodes[2].operation == Operation::add;
  const auto uses = std::ranges::count_if(
      nodes, [](const Expression::Node& node) { return node.operation < Operation::number; });
  const std::size_t x = is_sum && uses == 2 ? static_cast<std::size_t>(nodes[0].operation) : own;
  if (x == 1) std::swap(variables[0], variables[1]);
  HONE_ASSIGN(const Expression whole, formula.expression.with(variables));
  return with_attributes(product, {{"act", whole.text()}, {"slope", "0.1"}});
}

// An add's scales or zero points, with its inputs the other way round.
Tensor exchanged(const Tensor& pair) {
  return Tensor::constant(pair.dtype, pair.elements, [pair]() -> Result<SharedBytes> {
    HONE_ASSIGN(const SharedBytes given, pair.load());
    Bytes bytes(given.bytes.begin(), given.bytes.end());
    std::ranges::rotate(bytes, bytes.begin() + std::ssize(bytes) / 2);
    return SharedBytes::of(std::move(bytes));
  });
}

void fuse_quantised_add(Graph& graph, const Edges& edges, Index place, const Fuses& fuses) {
  Step& step = graph.steps[place];
  if (step.inputs[0] == step.inputs[1] || !step.problem.attributes().is_default("to")) return;
  const std::size_t later = edges.writers[step.inputs[1]] > edges.writers[step.inputs[0]] ? 1 : 0;
  for (const std::size_t own : {later, 1 - later}) {
    const Index writer = edges.writers[step.inputs[own]];
    if (writer == Edges::kNone || edges.readers[step.inputs[own]] != place) continue;
    const Step& product = graph.steps[writer];
    if (product.inputs.size() > 1 || !product.problem.attributes().declares("add")) continue;
    Result<Problem> fused = with_attributes(
        product.problem, {{"add", "1"}, {"add_act", step.problem.attributes().text("act")}});
    if (!fused || !fuses(*fused, std::array{product.problem, step.problem})) continue;
    for (TensorId& pair : std::span(step.constants).first(2 * own))
      pair = graph.add(exchanged(graph.tensors[pair]));
    step.problem = *std::move(fused);
    step.inputs = {product.inputs[0], step.inputs[1 - own]};
    step.constants.insert(step.constants.begin(), product.constants.begin(),
                          product.constants.end());
    return take_nodes(graph, place, {writer});
  }
}

}  // namespace

Graph fuse_residuals(Graph graph, const Fuses& fuses) {
  const Edges edges(graph);
  for (Index place = 0; place < std::ssize(graph.steps); ++place) {
    Step& step = graph.steps[place];
    if (is_step_of(step, "add") && step.problem.is_quantised())
      fuse_quantised_add(graph, edges, place, fuses);
    const std::optional<Formula> formula = Formula::of(step);
    if (!formula || formula->inputs.size() != 2 || formula->broadcasts()) continue;
    const auto writer_of = [&](std::size_t i) { return edges.writers[formula->inputs[i].tensor]; };
    // The later product is tried first, since the other's output then waits no longer than it did.
    const std::size_t later = writer_of(1) > writer_of(0) ? 1 : 0;
    for (const std::size_t own : {later, 1 - later}) {
      const Formula::Input& input = formula->inputs[own];
      const Formula::Input& other = formula->inputs[1 - own];
      if (writer_of(own) == Edges::kNone || edges.readers[input.tensor] != place) continue;
      Step& product = graph.steps[writer_of(own)];
      if (!product.problem.op().takes_residual || product.problem.activation().has_residual() ||
          input.dtype != formula->to || other.dtype != formula->to) {
        continue;
      }
      Result<Problem> fused = with_residual(product.problem, *formula, own);
      if (!fused || !fused->activation().has_residual() ||
          !fuses(*fused, std::array{product.problem, step.problem})) {
        continue;
      }
      step.problem = *std::move(fused);
      step.inputs = product.inputs;
      step.inputs.push_back(other.tensor);
      step.constants = product.constants;
      take_nodes(graph, place, {writer_of(own)});
      break;
    }
  }
  return remove_unused(std::move(graph));
}

}  // namespace hone::internal
