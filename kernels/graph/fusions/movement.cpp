// A chain of data movement becomes one `splice`. So do like slices of one tensor: it makes them one
// after another, and each is then a view of that.
#include <algorithm>
#include <array>
#include <iterator>
#include <map>
#include <tuple>
#include <utility>

#include "kernels/core/syntax.hpp"
#include "kernels/core/text.hpp"
#include "kernels/geometry/splice.hpp"
#include "kernels/graph/fusions.hpp"
#include "kernels/graph/passes/rewriting.hpp"

namespace hone::internal {
namespace {

constexpr std::size_t kMostSplicedViews = 32;

// Here a view's input is a tensor of the graph. A step that is only a run has none, since it costs
// nothing as it is.
std::optional<Splice> splice_of(const Step& step) {
  std::optional<Splice> splice = Splice::of(step.problem);
  if (!splice || splice->is_run() || splice->views.size() > kMostSplicedViews) return std::nullopt;
  for (Splice::View& view : splice->views) view.input = step.inputs[view.input];
  return splice;
}

// With no outputs. It fails past the limit on rank.
Result<Step> step_of(const Graph& graph, const Splice& given) {
  const Splice splice = given.merged();
  std::array<std::vector<std::string>, 4> lists;
  std::vector<TensorId> inputs;
  for (const auto& [input, start, sizes, strides] : splice.views) {
    inputs.push_back(input);
    lists[0].push_back(std::to_string(graph.tensors[input].elements));
    lists[1].push_back(std::to_string(start));
    lists[2].push_back(to_string(sizes));
    lists[3].push_back(to_string(strides));
  }
  HONE_ASSIGN(Problem problem,
              parse_problem(fmt::format(
                  "splice input={} start={} sizes={} strides={} axis={} dtype={}",
                  join(lists[0], "+"), join(lists[1], "+"), join(lists[2], "+"),
                  join(lists[3], "+"), splice.axis, to_string(graph.tensors[inputs[0]].dtype))));
  return Step{std::move(problem), std::move(inputs)};
}

// The steps that are one view each, of one tensor, and differ only in where they start.
using Siblings = std::vector<std::pair<Index, Index>>;  // Each one's start and place, in order.

std::vector<Siblings> siblings_in(const Graph& graph) {
  std::vector<bool> is_output(graph.tensors.size());
  for (const Port& output : graph.outputs) is_output[output.tensor] = true;
  std::map<std::tuple<TensorId, Shape, Shape>, Siblings> alike;
  for (Index place = 0; place < std::ssize(graph.steps); ++place) {
    const std::optional<Splice> splice = splice_of(graph.steps[place]);
    if (!splice || splice->views.size() > 1 || is_output[graph.steps[place].outputs[0]]) continue;
    const auto& [input, start, sizes, strides] = splice->views[0];
    alike[{input, sizes, strides}].emplace_back(start, place);
  }
  std::vector<Siblings> families;
  for (auto& [view, family] : alike) {
    if (family.size() < 2) continue;
    std::ranges::sort(family);
    const auto is_uneven = [gap = family[1].first - family[0].first](auto a, auto b) {
      return b.first - a.first != gap;
    };
    if (std::ranges::adjacent_find(family, is_uneven) == family.end()) families.push_back(family);
  }
  return families;
}

Graph stack_siblings(Graph graph, const Fuses& fuses) {
  std::map<Index, Step> stacks;  // By the place of the step that each goes before.
  for (const Siblings& family : siblings_in(graph)) {
    Splice splice = *splice_of(graph.steps[family[0].second]);
    Splice::View& view = splice.views[0];
    const Index elements = element_count(view.sizes);
    view.sizes.insert(view.sizes.begin(), std::ssize(family));
    view.strides.insert(view.strides.begin(), family[1].first - family[0].first);
    std::vector<Problem> parts;
    for (const auto& [start, place] : family) parts.push_back(graph.steps[place].problem);
    Result<Step> stack = step_of(graph, splice);
    if (!stack || !fuses(stack->problem, parts)) continue;
    const Operand& whole = stack->problem.output();
    stack->outputs = {graph.add(Tensor{whole.dtype, whole.elements()})};
    for (Index first = 0; const auto& [start, place] : family) {
      Step& step = graph.steps[place];
      step.problem =
          *parse_problem(fmt::format("slice input={} start={} output={} dtype={}", whole.elements(),
                                     first, elements, to_string(whole.dtype)));
      step.inputs = stack->outputs;
      std::ranges::move(std::exchange(step.nodes, {}), std::back_inserter(stack->nodes));
      first += elements;
    }
    stacks.emplace(std::ranges::min(family, {}, &Siblings::value_type::second).second,
                   *std::move(stack));
  }
  for (Index place = 0; Step & step : std::exchange(graph.steps, {})) {
    if (auto stack = stacks.extract(place++)) graph.steps.push_back(std::move(stack.mapped()));
    graph.steps.push_back(std::move(step));
  }
  return graph;
}

// `reader`, with what `writer` reads in place of what it writes.
Result<Step> spliced(const Graph& graph, const Step& reader, const Step& writer) {
  const std::optional<Splice> inner = splice_of(writer);
  std::optional<Splice> outer = splice_of(reader);
  for (std::size_t i = outer ? outer->views.size() : 0; inner && outer && i-- > 0;) {
    if (outer->views[i].input == writer.outputs[0]) outer = outer->through(i, *inner);
  }
  if (!inner || !outer || outer->views.size() > kMostSplicedViews) return failure("no one splice");
  return step_of(graph, *outer);
}

Graph join_chains(Graph graph, const Fuses& fuses) {
  const Edges edges(graph);
  for (Index place = 0; place < std::ssize(graph.steps); ++place) {
    Step& step = graph.steps[place];
    if (step.inputs.size() > kMostSplicedViews || !splice_of(step)) continue;
    for (const TensorId input : std::vector(step.inputs)) {
      const Index writer = edges.writers[input];
      if (writer == Edges::kNone || edges.readers[input] != place ||
          std::ranges::count(step.inputs, input) == 0) {
        continue;
      }
      Result<Step> fused = spliced(graph, step, graph.steps[writer]);
      if (!fused || !fuses(fused->problem, std::array{graph.steps[writer].problem, step.problem})) {
        continue;
      }
      step.problem = std::move(fused->problem);
      step.inputs = std::move(fused->inputs);
      take_nodes(graph, place, {writer});
    }
  }
  return remove_unused(std::move(graph));
}

}  // namespace

Graph fuse_movement(Graph graph, const Fuses& fuses) {
  return join_chains(stack_siblings(std::move(graph), fuses), fuses);
}

}  // namespace hone::internal
