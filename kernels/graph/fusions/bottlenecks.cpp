// A depthwise conv joins the 1x1 conv before it, the one after it, or both.
#include "kernels/core/syntax.hpp"
#include "kernels/geometry/convolution.hpp"
#include "kernels/graph/fusions.hpp"
#include "kernels/graph/passes/rewriting.hpp"

namespace hone::internal {
namespace {

bool is_dense_pointwise(const Step& step) {
  if (!is_step_of(step, "conv")) return false;
  const Convolution conv = Convolution::of(step.problem);
  return conv.is_pointwise() && conv.groups == 1;
}

// Whether `second` alone reads what `first` writes, as its image and in the same shape.
bool feeds(const Graph& graph, const Edges& edges, Index first, Index second) {
  if (first < 0 || second < 0) return false;
  const Step& writer = graph.steps[first];
  const Step& reader = graph.steps[second];
  return writer.outputs.size() == 1 && edges.readers[writer.outputs[0]] == second &&
         std::ranges::count(reader.inputs, writer.outputs[0]) == 1 &&
         reader.inputs[0] == writer.outputs[0] && writer.inputs.size() == 1 &&
         writer.problem.output().shape == reader.problem.input().shape &&
         writer.problem.layout() == reader.problem.layout();
}

Result<Problem> bottleneck_of(const Problem* expand, const Problem& depthwise,
                              const Problem* project) {
  const auto act_of = [](const Problem& layer) { return layer.activation().expression().text(); };
  const Problem& first = expand != nullptr ? *expand : depthwise;
  std::string line =
      fmt::format("bottleneck input={} act={} layout={} dtype={}", to_string(first.input().shape),
                  act_of(project != nullptr ? *project : depthwise), to_string(first.layout()),
                  to_string(first.dtype()));
  for (const char* name : {"kernel", "stride", "pad", "dilation"})
    line += fmt::format(" {}={}", name, depthwise.attributes().text(name));
  if (expand != nullptr)
    line += fmt::format(" expand={} expand_act={}", expand->output().shape[1], act_of(*expand));
  if (project != nullptr)
    line += fmt::format(" out={} depthwise_act={}", project->output().shape[1], act_of(depthwise));
  return parse_problem(line);
}

// The last of the steps at `places` becomes all of them.
bool join_layers(Graph& graph, std::vector<Index> places, bool expands, const Fuses& fuses) {
  std::vector<Problem> parts;
  std::vector<TensorId> constants;
  for (const Index place : places) {
    const Step& step = graph.steps[place];
    parts.push_back(step.problem);
    constants.insert(constants.end(), step.constants.begin(), step.constants.end());
  }
  const std::size_t middle = expands ? 1 : 0;
  Result<Problem> fused = bottleneck_of(expands ? parts.data() : nullptr, parts[middle],
                                        middle + 1 < parts.size() ? &parts.back() : nullptr);
  if (!fused || !fuses(*fused, parts)) return false;
  const Index last = places.back();
  Step& step = graph.steps[last];
  step.problem = *std::move(fused);
  step.inputs[0] = graph.steps[places[0]].inputs[0];
  step.constants = std::move(constants);
  places.pop_back();
  take_nodes(graph, last, places);
  return true;
}

}  // namespace

Graph fuse_bottlenecks(Graph graph, const Fuses& fuses) {
  const Edges edges(graph);
  for (Index place = 0; place < std::ssize(graph.steps); ++place) {
    const Step& step = graph.steps[place];
    if (!is_step_of(step, "conv") || !Convolution::of(step.problem).is_depthwise()) continue;
    const Index before = edges.writers[step.inputs[0]];
    const Index after = edges.readers[step.outputs[0]];
    const bool expands =
        feeds(graph, edges, before, place) && is_dense_pointwise(graph.steps[before]);
    const bool projects =
        feeds(graph, edges, place, after) && is_dense_pointwise(graph.steps[after]);
    if (expands && projects && join_layers(graph, {before, place, after}, true, fuses)) continue;
    if (expands && join_layers(graph, {before, place}, true, fuses)) continue;
    if (projects) join_layers(graph, {place, after}, false, fuses);
  }
  return remove_unused(std::move(graph));
}

}  // namespace hone::internal
