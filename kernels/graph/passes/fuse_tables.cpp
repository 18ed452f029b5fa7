// A table joins the table before it, or the epilogue of the quantised product before it.
#include "kernels/core/quantisation.hpp"
#include "kernels/graph/passes/quantising.hpp"
#include "kernels/graph/passes/rewriting.hpp"

namespace hone::internal {
namespace {

bool take_table(Graph& graph, Step& step, const Step& table) {
  const Attributes& attributes = step.problem.attributes();
  const DataType middle = table.problem.dtype();
  const DataType to = table.problem.output().dtype;
  const bool is_table = is_step_of(step, "table");
  if (!is_table && (!step.problem.is_quantised() || !attributes.declares("table") || middle != to))
    return false;
  if (!is_table && attributes.is_default("table")) {
    step.problem = *with_attributes(step.problem, {{"table", "1"}});
    step.constants.push_back(table.constants[0]);
    return true;
  }
  std::vector<float> entries = constant_values(graph.tensors[step.constants.back()]);
  const std::vector<float> later = constant_values(graph.tensors[table.constants[0]]);
  if (entries.empty() || later.empty()) return false;
  for (float& entry : entries) entry = later[static_cast<int>(entry) - lowest_byte(middle)];
  step.problem = *with_attributes(step.problem, {{"to", std::string(to_string(to))}});
  step.constants.back() = add_constant(graph, to, entries);
  return true;
}

}  // namespace

Graph fuse_tables(Graph graph) {
  Edges edges(graph);
  for (Step& step : graph.steps) {
    for (Index reader = 0;
         step.outputs.size() == 1 && (reader = edges.readers[step.outputs[0]]) >= 0;) {
      Step& table = graph.steps[reader];
      if (!is_step_of(table, "table") || table.inputs[0] != step.outputs[0] ||
          !take_table(graph, step, table))
        break;
      absorb(step, table, edges);
    }
  }
  return remove_unused(std::move(graph));
}

}  // namespace hone::internal
