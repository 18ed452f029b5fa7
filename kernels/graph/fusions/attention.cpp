// Two matmuls with a softmax between become one step. It takes in the scales and the mask around
// them, and the copies that split the heads and join them again.
#include <algorithm>
#include <cmath>

#include "kernels/core/syntax.hpp"
#include "kernels/geometry/strided_copy.hpp"
#include "kernels/graph/fusions.hpp"
#include "kernels/graph/passes/rewriting.hpp"

namespace hone::internal {
namespace {

using Nodes = std::span<const Expression::Node>;

// The c for which these nodes are c times `variable`.
std::optional<double> factor_of(Nodes nodes, Operation variable) {
  if (nodes.size() == 1 && nodes[0].operation == variable) return 1;
  if (nodes.size() < 3) return std::nullopt;
  const Operation root = nodes.back().operation;
  const Expression::Node& last = nodes[nodes.size() - 2];
  const bool is_last = last.operation == Operation::number;
  const bool is_first = !is_last && nodes[0].operation == Operation::number;
  const bool scales = is_last ? root == Operation::multiply || root == Operation::divide
                              : is_first && root == Operation::multiply;
  if (!scales) return std::nullopt;
  const std::optional<double> rest =
      factor_of(nodes.subspan(is_last ? 0 : 1, nodes.size() - 2), variable);
  const double number = is_last ? last.number : nodes[0].number;
  if (!rest) return rest;
  return root == Operation::divide ? *rest / number : *rest * number;
}

// Batch x heads x tokens x features, within a tensor.
struct HeadView {
  TensorId tensor;
  Index offset;
  Shape sizes;
  Shape strides;
  double factor = 1;

  // The same elements in the source of a copy that wrote them, if they lie evenly there.
  std::optional<HeadView> before(const StridedCopy& copy, TensorId source) const {
    HeadView view{source, copy.source_offset, sizes, Shape(4), factor};
    Shape left = strides;
    for (const auto& [size, source_stride, target_stride] : copy.dimensions) {
      Index last = offset / target_stride % size;
      view.offset += last * source_stride;
      for (int i = 0; i < 4; ++i) {
        const Index steps = sizes[i] > 1 ? left[i] / target_stride : 0;
        left[i] -= steps * target_stride;
        last += (sizes[i] - 1) * steps;
        view.strides[i] += steps * source_stride;
      }
      if (last >= size) return std::nullopt;
    }
    return view;
  }

  // Of its tokens, if the heads lie side by side within rows that make up the tensor.
  std::optional<Index> pitch_in(const Graph& graph) const {
    const Index elements = graph.tensors[tensor].elements;
    const Index pitch = elements / (sizes[0] * sizes[2]);
    const Shape wanted{sizes[2] * pitch, sizes[3], pitch, 1};
    for (int i = 0; i < 4; ++i) {
      if (sizes[i] > 1 && strides[i] != wanted[i]) return std::nullopt;
    }
    const bool fits =
        pitch * sizes[0] * sizes[2] == elements && offset + sizes[1] * sizes[3] <= pitch;
    return fits ? std::optional(pitch) : std::nullopt;
  }
};

std::optional<StridedCopy> single_copy(const Step& step) {
  if (step.problem.op().copies == nullptr || step.outputs.size() != 1) return std::nullopt;
  const std::vector<StridedCopy> copies = step.problem.op().copies(step.problem);
  if (copies.size() != 1 || copies[0].input != 0 || !copies[0].reads_forward()) return std::nullopt;
  return copies[0].merged();
}

class AttentionMatch {
 public:
  AttentionMatch(const Graph& graph, const Edges& edges) : graph_(graph), edges_(edges) {}

  // Finds the products on each side of the softmax at `place`.
  bool find_products(Index place) {
    const Step& softmax = graph_.steps[place];
    const Attributes& attributes = softmax.problem.attributes();
    const Shape& shape = softmax.problem.input().shape;
    if (attributes.integer("axis") != std::ssize(shape) - 1 || attributes.integer("log") != 0 ||
        softmax.problem.layout() != Layout::nchw) {
      return false;
    }
    first_ = sole_writer(softmax.inputs[0], place);
    second_ = edges_.readers[softmax.outputs[0]];
    places = {place};
    if (first_ >= 0 && !is_step_of(graph_.steps[first_], "matmul") && !take_mask()) return false;
    if (first_ < 0 || second_ < 0) return false;
    const Step& first = graph_.steps[first_];
    const Step& second = graph_.steps[second_];
    if (!is_step_of(first, "matmul") || !is_step_of(second, "matmul") ||
        second.inputs[1] == softmax.outputs[0] || !second.problem.activation().is_identity() ||
        second.problem.input().shape != first.problem.output().shape ||
        second.problem.output().shape != first.problem.input().shape ||
        first.problem.output().shape[2] != shape.back()) {
      return false;
    }
    const auto factor = factor_of(first.problem.activation().expression().nodes(), Operation::x);
    scale_ *= factor.value_or(1);
    places.insert(places.end(), {first_, second_});
    return factor.has_value();
  }

  // With `joins`, the copy after the second product says how many heads there are.
  std::optional<Step> fused(bool joins) {
    const Step& first = graph_.steps[first_];
    const Shape& queries = first.problem.input().shape;
    const auto [matrices, m, k] = std::tuple(queries[0], queries[1], queries[2]);
    const Index n = first.problem.output().shape[2];
    Index last = second_;
    Index heads = 1;
    if (joins) {
      last = edges_.readers[graph_.steps[second_].outputs[0]];
      heads = last < 0 ? 0 : heads_joined_by(graph_.steps[last], queries);
      if (heads == 0) return std::nullopt;
      places.push_back(last);
    }
    const Index batch = matrices / heads;
    std::vector<TensorId> inputs;
    Shape pitches;
    Shape firsts;
    for (const auto& [place, input] : {std::pair(first_, 0), {first_, 1}, {second_, 1}}) {
      const Step& product = graph_.steps[place];
      const Index tokens = input == 0 ? m : n;
      const bool is_by_token = input == 0 || (product.problem.attributes().integer("transposed") ==
                                              1) == (place == first_);
      const std::optional<HeadView> view =
          trace({product.inputs[input],
                 0,
                 {batch, heads, tokens, k},
                 {heads * tokens * k, tokens * k, is_by_token ? k : 1, is_by_token ? 1 : tokens}},
                place == first_);
      if (!view) return std::nullopt;
      inputs.push_back(view->tensor);
      pitches.push_back(*view->pitch_in(graph_));
      firsts.push_back(view->offset);
      scale_ *= view->factor;
    }
    const std::optional<Shape> mask = mask_shape({batch, heads, m, n});
    if (!mask || !std::isnormal(static_cast<float>(scale_))) return std::nullopt;
    if (mask_) inputs.push_back(mask_->tensor);
    Result<Problem> problem = parse_problem(fmt::format(
        "attention batch={} heads={} m={} n={} k={} scale={} pitch={} first={} mask={} dtype={}",
        batch, heads, m, n, k, static_cast<float>(scale_), to_string(pitches), to_string(firsts),
        to_string(*mask), to_string(first.problem.dtype())));
    if (!problem) return std::nullopt;
    return Step{*std::move(problem), std::move(inputs), {}, graph_.steps[last].outputs};
  }

  std::vector<Index> places;  // Of the steps that it has taken in, in no order.

 private:
  Index sole_writer(TensorId tensor, Index reader) const {
    return edges_.readers[tensor] == reader ? edges_.writers[tensor] : Edges::kNone;
  }

  // The step at `first_` scales the scores and adds a mask.
  bool take_mask() {
    const std::optional<Formula> formula = Formula::of(graph_.steps[first_]);
    if (!formula || formula->inputs.size() != 2) return false;
    const Nodes nodes = formula->expression.nodes();
    if (nodes.back().operation != Operation::add) return false;
    for (const std::size_t at : {nodes.size() - 2, std::size_t{0}}) {
      const auto added = static_cast<std::size_t>(nodes[at].operation);
      if (added > 1) continue;
      const Formula::Input& scores = formula->inputs[1 - added];
      const auto factor = factor_of(nodes.subspan(at == 0 ? 1 : 0, nodes.size() - 2),
                                    static_cast<Operation>(1 - added));
      const Index writer = sole_writer(scores.tensor, first_);
      if (!factor || writer < 0 || !is_step_of(graph_.steps[writer], "matmul") ||
          scores.shape != formula->shape || scores.dtype != formula->to ||
          formula->inputs[added].dtype != formula->to) {
        continue;
      }
      mask_ = formula->inputs[added];
      scores_ = formula->shape;
      scale_ = *factor;
      places.push_back(std::exchange(first_, writer));
      return true;
    }
    return false;
  }

  // As the attribute has it, for scores of this shape.
  std::optional<Shape> mask_shape(const Shape& scores) const {
    if (!mask_) return Shape{0};
    const Shape& own = mask_->shape;
    if (scores_ == scores) return own;
    if (own.size() < 2 || !std::equal(scores.end() - 2, scores.end(), scores_.end() - 2))
      return std::nullopt;
    const Index rows = own[own.size() - 2];
    const Index matrices = element_count(own) / (rows * own.back());
    if (matrices == 1) return Shape{1, 1, rows, own.back()};
    if (matrices != scores[0] * scores[1]) return std::nullopt;
    return Shape{scores[0], scores[1], rows, own.back()};
  }

  // Zero unless the step turns batch x heads x tokens into batch x tokens x heads.
  static Index heads_joined_by(const Step& step, const Shape& shape) {
    const std::optional<StridedCopy> copy = single_copy(step);
    if (!copy || copy->dimensions.size() < 2 || copy->source_offset != 0) return 0;
    const auto [matrices, m, k] = std::tuple(shape[0], shape[1], shape[2]);
    const Index heads = copy->dimensions[copy->dimensions.size() - 2].size;
    if (matrices % heads != 0) return 0;
    const StridedCopy wanted =
        StridedCopy::over({matrices / heads, m, heads, k}, {heads * m * k, k, m * k, 1},
                          strides_of({matrices / heads, m, heads, k}));
    return wanted.merged().dimensions == copy->dimensions ? heads : 0;
  }

  // Goes back through copies, and with `scales` through factors, to the earliest tensor that will
  // do.
  std::optional<HeadView> trace(const HeadView& view, bool scales, int most_steps = 8) {
    const Index writer = edges_.writers[view.tensor];
    std::optional<HeadView> earlier;
    if (writer >= 0 && most_steps > 0) {
      const Step& step = graph_.steps[writer];
      const std::optional<Formula> formula = scales ? Formula::of(step) : std::nullopt;
      if (const std::optional<StridedCopy> copy = single_copy(step)) {
        earlier = view.before(*copy, step.inputs[0]);
      } else if (formula && formula->is_unary() && formula->inputs[0].dtype == formula->to) {
        if (const auto factor = factor_of(formula->expression.nodes(), Operation::x)) {
          earlier = {step.inputs[0], view.offset, view.sizes, view.strides, view.factor * *factor};
        }
      }
    }
    if (earlier) earlier = trace(*earlier, scales, most_steps - 1);
    if (earlier) places.push_back(writer);
    return earlier || !view.pitch_in(graph_) ? earlier : view;
  }

  const Graph& graph_;
  const Edges& edges_;
  Index first_ = Edges::kNone;
  Index second_ = Edges::kNone;
  double scale_ = 1;
  std::optional<Formula::Input> mask_;
  Shape scores_;  // As the mask's step has them.
};

}  // namespace

Graph fuse_attention(Graph graph, const Fuses& fuses) {
  const Edges edges(graph);
  for (Index place = 0; place < std::ssize(graph.steps); ++place) {
    if (!is_step_of(graph.steps[place], "softmax")) continue;
    for (const bool joins : {true, false}) {
      AttentionMatch match(graph, edges);
      std::optional<Step> step = match.find_products(place) ? match.fused(joins) : std::nullopt;
      if (!step) continue;
      std::vector<Index>& places = match.places;
      std::ranges::sort(places);
      places.erase(std::unique(places.begin(), places.end()), places.end());
      std::vector<Problem> parts;
      for (const Index each : places) {
        const Step& part = graph.steps[each];
        parts.push_back(part.problem);
        step->nodes.insert(step->nodes.end(), part.nodes.begin(), part.nodes.end());
      }
      if (fuses(step->problem, parts)) graph.steps[places.back()] = *std::move(step);
      break;
    }
  }
  return remove_unused(std::move(graph));
}

}  // namespace hone::internal
