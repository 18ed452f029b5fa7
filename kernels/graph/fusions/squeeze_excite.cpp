// The means of an image's channels, two small products of them, and a multiplication of the image
// by the result become one `squeeze_excite`.
#include <algorithm>
#include <array>

#include "kernels/core/syntax.hpp"
#include "kernels/geometry/convolution.hpp"
#include "kernels/graph/fusions.hpp"
#include "kernels/graph/passes/rewriting.hpp"

namespace hone::internal {
namespace {

bool averages_pixels(const Step& step, const Operand& image) {
  const Attributes& attributes = step.problem.attributes();
  const Operand& input = step.problem.input();
  if (input.shape != image.shape || input.layout != image.layout) return false;
  if (is_step_of(step, "pool")) {
    return attributes.is_default("kernel") && attributes.word("mode") == "average";
  }
  return is_step_of(step, "reduce") && attributes.word("mode") == "mean" &&
         attributes.list("axes") == Shape{2, 3};
}

// Its outputs for each of `batch` vectors, if it is a plain product of them with its weights.
std::optional<Index> outputs_for_each(const Step& step, Index batch) {
  if (!is_step_of(step, "conv") && !is_step_of(step, "gemm")) return std::nullopt;
  const Convolution c = Convolution::of(step.problem);
  const bool is_plain = c.is_pointwise() && c.groups == 1 && !c.activation.has_residual();
  if (!is_plain || step.problem.input().shape[0] != batch ||
      step.problem.input().elements() != batch * c.channels) {
    return std::nullopt;
  }
  return c.out_channels;
}

// Whether the step multiplies its input `image` by a number for each channel of each image.
bool scales_channels(const Step& step, std::size_t image) {
  if (!is_step_of(step, "pointwise") || step.inputs.size() != 2) return false;
  const Problem& problem = step.problem;
  const std::string text = problem.attributes().text("expr");
  const Shape& shape = problem.input(image).shape;
  const auto has_type = [&](const Operand& each) { return each.dtype == problem.dtype(); };
  return (text == "x*y" || text == "y*x") && shape.size() == 4 &&
         problem.input(1 - image).shape == Shape{shape[0], shape[1], 1, 1} &&
         std::ranges::all_of(problem.operands(), has_type);
}

bool try_excitation(Graph& graph, const Edges& edges, Index place, std::size_t image,
                    const Fuses& fuses) {
  Step& scale = graph.steps[place];
  if (!scales_channels(scale, image)) return false;
  std::vector<Index> taken(3);  // The mean, and the two products.
  TensorId tensor = scale.inputs[1 - image];
  for (Index i = 2, reader = place; i >= 0; reader = taken[i--]) {
    if (edges.writers[tensor] == Edges::kNone || edges.readers[tensor] != reader) return false;
    taken[i] = edges.writers[tensor];
    tensor = graph.steps[taken[i]].inputs[0];
  }
  const Step& mean = graph.steps[taken[0]];
  const Step& reduce = graph.steps[taken[1]];
  const Step& expand = graph.steps[taken[2]];
  const Operand& input = scale.problem.input(image);
  const std::optional<Index> hidden = outputs_for_each(reduce, input.shape[0]);
  if (tensor != scale.inputs[image] || !averages_pixels(mean, input) || !hidden ||
      !outputs_for_each(expand, input.shape[0]) || &reduce.problem.op() != &expand.problem.op()) {
    return false;
  }
  Result<Problem> fused = parse_problem(fmt::format(
      "squeeze_excite input={} hidden={} inner={} gate={} transposed={} layout={} dtype={}",
      to_string(input.shape), *hidden, reduce.problem.activation().expression().text(),
      expand.problem.activation().expression().text(), is_step_of(reduce, "gemm") ? 1 : 0,
      to_string(input.layout), to_string(input.dtype)));
  if (!fused ||
      !fuses(*fused, std::array{mean.problem, reduce.problem, expand.problem, scale.problem})) {
    return false;
  }
  scale.problem = *std::move(fused);
  scale.inputs = {tensor};
  scale.constants = {reduce.constants[kWeights], reduce.constants[kBias],
                     expand.constants[kWeights], expand.constants[kBias]};
  take_nodes(graph, place, taken);
  return true;
}

}  // namespace

Graph fuse_squeeze_excite(Graph graph, const Fuses& fuses) {
  const Edges edges(graph);
  for (Index place = 0; place < std::ssize(graph.steps); ++place) {
    if (!try_excitation(graph, edges, place, 0, fuses))
      try_excitation(graph, edges, place, 1, fuses);
  }
  return remove_unused(std::move(graph));
}

}  // namespace hone::internal
