// Convolutions take the layout that is asked for, and every other step the one that its inputs come
// in. A permute or a flatten only changes the order in which its tensor is known to lie, so memory
// is moved just when a reader needs an order that isn't there.
#include <algorithm>

#include "kernels/core/syntax.hpp"
#include "kernels/graph/passes/order.hpp"
#include "kernels/graph/passes/rewriting.hpp"

namespace hone::internal {
namespace {

class LayingOut {
 public:
  LayingOut(const Graph& graph, Layout layout, const std::set<Index>& in_nchw)
      : graph_(graph),
        layout_(layout),
        in_nchw_(in_nchw),
        result_{graph.tensors, {}, graph.inputs, graph.outputs},
        copies_(graph.tensors.size()),
        is_output_(graph.tensors.size()) {
    for (const Port& output : graph.outputs) is_output_[output.tensor] = true;
    for (TensorId id = 0; id < std::ssize(copies_); ++id) {
      copies_[id] = {{id, Order::row_major(graph.tensors[id].elements)}};
    }
  }

  Graph run() && {
    for (const Step& step : graph_.steps) {
      if (!reorders(step)) add(step, layout_for(step));
    }
    for (Port& output : result_.outputs) {
      output.tensor = in_order(output.tensor, Order::row_major(element_count(output.shape)));
    }
    result_ = fold_constants(std::move(result_));
    // Each output needs memory of its own that a step writes.
    std::vector<bool> is_taken(result_.tensors.size());
    for (const Port& input : result_.inputs) is_taken[input.tensor] = true;
    for (Port& output : result_.outputs) {
      const Tensor tensor = result_.tensors[output.tensor];
      if (!tensor.is_constant() && !is_taken[output.tensor]) {
        is_taken[output.tensor] = true;
        continue;
      }
      const char* copy = tensor.dtype == DataType::i64 ? "pointwise expr=x" : "flatten axis=0";
      output.tensor =
          result_.add(*parse_problem(fmt::format("{} input={} dtype={}", copy, tensor.elements,
                                                 to_string(tensor.dtype))),
                      {output.tensor});
    }
    return std::move(result_);
  }

 private:
  // One of the result's tensors that holds one of the graph's.
  struct Copy {
    TensorId tensor;
    Order order;
    const Step* permute = nullptr;  // The last step that it has passed without moving.
  };

  const Copy* find(TensorId id, const Order& order) const {
    const auto found = std::ranges::find(copies_[id], order, &Copy::order);
    return found != copies_[id].end() ? &*found : nullptr;
  }

  TensorId in_order(TensorId id, const Order& order) {
    if (const Copy* found = find(id, order)) return found->tensor;
    const Tensor& tensor = graph_.tensors[id];
    Copy from = copies_[id][0];
    if (!from.order.permute_to(order)) {
      from.order = Order::row_major(tensor.elements);
      from.tensor = in_order(id, from.order);
    }
    const Order::Permute permute = *from.order.permute_to(order);
    const TensorId moved = result_.add(
        *parse_problem(fmt::format("permute input={} order={} dtype={}", to_string(permute.input),
                                   to_string(permute.order), to_string(tensor.dtype))),
        {from.tensor}, {},
        from.permute != nullptr ? from.permute->nodes : std::vector<std::string>{});
    copies_[id].push_back({moved, order});
    return moved;
  }

  // Whether the step needs no more than a new order.
  bool reorders(const Step& step) {
    if (step.problem.layout() != Layout::nchw) return false;
    const TensorId input = step.inputs[0];
    if (is_step_of(step, "flatten")) {
      copies_[step.outputs[0]] = copies_[input];
      return true;
    }
    if (!is_step_of(step, "permute")) return false;
    const Operand& operand = step.problem.input();
    const Shape& axes = step.problem.attributes().list("order");
    Copy copy = copies_[input][0];
    if (!copy.order.permuted(operand.shape, axes)) {
      copy = {in_order(input, Order::of(operand)), Order::of(operand)};
    }
    copies_[step.outputs[0]] = {{copy.tensor, *copy.order.permuted(operand.shape, axes), &step}};
    return true;
  }

  Layout layout_for(const Step& step) const {
    const Problem& problem = step.problem;
    // im2col means something else in NHWC, and nothing moves i64.
    if (problem.layout() != Layout::nchw || is_step_of(step, "im2col") || has_i64(problem)) {
      return problem.layout();
    }
    if (takes_a_layout(step)) {
      return in_nchw_.contains(&step - graph_.steps.data()) ? Layout::nchw : layout_;
    }
    // Where a resize gives an output, its input is converted instead, if that is smaller.
    if (is_step_of(step, "resize") && is_output_[step.outputs[0]] &&
        problem.output().elements() > problem.input().elements()) {
      return Layout::nchw;
    }
    Index lead = 0;  // Of NHWC, in elements.
    for (std::size_t i = 0; i < step.inputs.size(); ++i) {
      const Shape& shape = problem.input(i).shape;
      if (shape.size() != 4 || shape[1] == 1 || shape[2] * shape[3] == 1 ||
          graph_.tensors[step.inputs[i]].is_constant()) {
        continue;
      }
      const Index channels =
          copies_[step.inputs[i]][0].order.fastest_step() / (shape[2] * shape[3]);
      lead += (channels >= 1 && channels < shape[1] ? 1 : -1) * element_count(shape);
    }
    if (lead == 0 && is_step_of(step, "resize")) return layout_;
    return lead > 0 ? Layout::nhwc : Layout::nchw;
  }

  static bool has_i64(const Problem& problem) {
    return std::ranges::count(problem.operands(), DataType::i64, &Operand::dtype) > 0;
  }

  // A step that takes each element alone can leave them in any order that all its inputs have.
  std::optional<Order> shared_order(const Step& step) const {
    const std::optional<Formula> formula = Formula::of(step);
    if (!formula || formula->broadcasts() || has_i64(step.problem)) return std::nullopt;
    const Order& order = copies_[step.inputs[0]][0].order;
    const auto has_it = [&](TensorId id) { return find(id, order) != nullptr; };
    return std::ranges::all_of(step.inputs, has_it) ? std::optional(order) : std::nullopt;
  }

  void add(Step step, Layout layout) {
    const bool came_laid_out = step.problem.layout() != Layout::nchw;
    const std::optional<Order> shared = shared_order(step);
    if (const Problem& given = step.problem; layout != given.layout()) {
      step.problem = *Problem::make(given.op(), given.attributes(), layout, given.dtype());
    }
    // A step that came with a layout reads and writes its tensors as they are.
    const auto order_of = [&](const Operand& operand) {
      if (came_laid_out) return Order::row_major(operand.elements());
      return shared ? *shared : Order::of(operand);
    };
    std::vector<Order> orders;
    for (const Operand& input : step.problem.inputs()) orders.push_back(order_of(input));
    if (is_step_of(step, "matmul")) take_transposed(step, orders[1]);
    for (std::size_t i = 0; i < orders.size(); ++i)
      step.inputs[i] = in_order(step.inputs[i], orders[i]);
    for (std::size_t i = 0; i < step.outputs.size(); ++i) {
      copies_[step.outputs[i]][0].order = order_of(step.problem.output(i));
    }
    result_.steps.push_back(std::move(step));
  }

  // A matmul reads its second input either way round.
  void take_transposed(Step& step, Order& order) const {
    const Shape& shape = step.problem.input(1).shape;
    const Order other = Order::of(shape, {shape[1] * shape[2], 1, shape[1]});
    if (find(step.inputs[1], order) != nullptr || find(step.inputs[1], other) == nullptr) return;
    const bool was_transposed = step.problem.attributes().integer("transposed") == 1;
    step.problem = *with_attributes(step.problem, {{"transposed", was_transposed ? "0" : "1"}});
    order = other;
  }

  const Graph& graph_;
  Layout layout_;
  const std::set<Index>& in_nchw_;
  Graph result_;
  std::vector<std::vector<Copy>> copies_;  // Of each of the graph's tensors, the original first.
  std::vector<bool> is_output_;
};

}  // namespace

bool takes_a_layout(const Step& step) {
  return step.problem.layout() == Layout::nchw &&
         (is_step_of(step, "conv") || is_step_of(step, "deconv"));
}

Graph lay_out(const Graph& graph, Layout layout, const std::set<Index>& in_nchw) {
  return LayingOut(fold_constants(graph), layout, in_nchw).run();
}

}  // namespace hone::internal
