#include "kernels/graph/passes/rewriting.hpp"

#include <algorithm>
#include <array>
#include <iterator>
#include <ranges>

#include "kernels/core/syntax.hpp"
#include "kernels/core/text.hpp"

namespace hone::internal {

Result<Problem> with_attributes(const Problem& problem, const AttributeChanges& changes,
                                std::optional<DataType> dtype) {
  Attributes attributes = problem.attributes();
  for (const auto& [name, text] : changes) HONE_TRY(attributes.set(name, text));
  return Problem::make(problem.op(), std::move(attributes), problem.layout(),
                       dtype.value_or(problem.dtype()));
}

void absorb(Step& step, Step& last, Edges& edges) {
  edges.writers[last.outputs[0]] = edges.writers[step.outputs[0]];
  step.outputs = std::exchange(last.outputs, {});
  std::ranges::move(last.nodes, std::back_inserter(step.nodes));
}

Expression Formula::variable(std::size_t index) {
  return *Expression::parse(std::array{"x", "y", "z"}[index]);
}

std::optional<Formula> Formula::of(const Step& step) {
  const bool is_add = is_step_of(step, "add");
  const Problem& problem = step.problem;
  if (is_add ? problem.is_quantised() : !is_step_of(step, "pointwise")) return std::nullopt;
  Result<Expression> expression =
      is_add ? Expression::parse("x+y") : problem.attributes().expression("expr");
  if (is_add) expression = problem.activation().expression().with(std::array{*expression});
  if (!expression) return std::nullopt;
  Formula formula{*std::move(expression), {}, problem.output().shape, problem.output().dtype};
  std::vector<Expression> variables;
  for (const Operand& operand : problem.inputs()) {
    Input input{step.inputs[variables.size()], operand.shape, operand.dtype};
    input.shape.insert(input.shape.begin(), formula.shape.size() - input.shape.size(), 1);
    const auto place = std::ranges::find(formula.inputs, input) - formula.inputs.begin();
    if (place == std::ssize(formula.inputs)) formula.inputs.push_back(std::move(input));
    variables.push_back(variable(place));
  }
  if (formula.inputs.size() < variables.size())
    formula.expression = *formula.expression.with(variables);
  if (problem.layout() != Layout::nchw && formula.broadcasts()) return std::nullopt;
  return formula;
}

bool Formula::broadcasts() const {
  return std::ranges::any_of(inputs, [&](const Input& input) { return input.shape != shape; });
}

bool Formula::computes_floats() const {
  return is_float(to) || std::ranges::any_of(inputs, is_float, &Input::dtype);
}

std::optional<Formula> Formula::with(std::size_t index, Formula inner) const {
  // An integer between the two would be rounded, and a broadcast one computed many times.
  if (!is_float(inner.to) || inputs[index].shape != shape) return std::nullopt;
  if (inner.shape != shape) {
    if (inner.broadcasts()) return std::nullopt;
    for (Input& input : inner.inputs) input.shape = shape;
  }
  Formula merged{expression, {}, shape, to};
  const auto variable_for = [&](const Input& input) {
    const std::size_t place = std::ranges::find(merged.inputs, input) - merged.inputs.begin();
    if (place == merged.inputs.size()) merged.inputs.push_back(input);
    return variable(std::min(place, kMostInputs - 1));
  };
  std::vector<Expression> outer;
  for (std::size_t i = 0; i < inputs.size(); ++i) {
    if (i != index) {
      outer.push_back(variable_for(inputs[i]));
      continue;
    }
    std::vector<Expression> own;
    std::ranges::transform(inner.inputs, std::back_inserter(own), variable_for);
    outer.push_back(*inner.expression.with(own));
  }
  Result<Expression> whole = expression.with(outer);
  if (!whole || merged.inputs.size() > kMostInputs || !merged.computes_floats())
    return std::nullopt;
  merged.expression = *std::move(whole);
  return merged;
}

bool Formula::store_in(Step& step) const {
  std::vector<std::string> shapes;
  std::vector<std::string> types;
  std::vector<TensorId> tensors;
  for (const Input& input : inputs) {
    shapes.push_back(to_string(input.shape));
    types.emplace_back(to_string(input.dtype));
    tensors.push_back(input.tensor);
  }
  Result<Problem> problem = parse_problem(
      fmt::format("pointwise input={} expr={} types={} to={} dtype={}", join(shapes, "+"),
                  expression.text(), join(types, "+"), to_string(to), types[0]));
  if (!problem || problem->output().shape != shape) return false;
  step.problem = *std::move(problem);
  step.inputs = std::move(tensors);
  return true;
}

std::optional<Formula> with_producers(const Graph& graph, const Edges& edges, Index place,
                                      std::vector<Index>& taken) {
  std::optional<Formula> formula = Formula::of(graph.steps[place]);
  if (!formula) return formula;
  for (const Formula::Input& input : std::vector(formula->inputs)) {
    const Index writer = edges.writers[input.tensor];
    if (writer == Edges::kNone || edges.readers[input.tensor] != place ||
        std::ranges::count(formula->inputs, input.tensor, &Formula::Input::tensor) != 1) {
      continue;
    }
    std::optional<Formula> inner = Formula::of(graph.steps[writer]);
    const auto index = std::ranges::find(formula->inputs, input) - formula->inputs.begin();
    if (inner) inner = formula->with(index, *std::move(inner));
    if (!inner) continue;
    formula = std::move(inner);
    taken.push_back(writer);
  }
  return formula;
}

void take_nodes(Graph& graph, Index place, const std::vector<Index>& taken) {
  std::vector<std::string>& nodes = graph.steps[place].nodes;
  for (const Index earlier : std::views::reverse(taken)) {
    std::ranges::move(nodes, std::back_inserter(graph.steps[earlier].nodes));
    nodes = std::exchange(graph.steps[earlier].nodes, {});
  }
}

}  // namespace hone::internal
