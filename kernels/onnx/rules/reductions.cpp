// Reductions, and what runs along one axis. What takes several steps is f32 between them.
#include <algorithm>

#include "kernels/onnx/node.hpp"

namespace hone::internal::importer {
namespace {

Value without_axes(const Value& reduced, const Shape& axes, const Node& node) {
  if (node.flag("keepdims", true)) return reduced;
  Shape shape;
  for (Index axis = 0; axis < reduced.rank(); ++axis) {
    if (std::ranges::count(axes, axis) == 0) shape.push_back(reduced.shape[axis]);
  }
  return reduced.as(shape);
}

Value reduced(Builder& b, const Value& x, const Shape& axes, std::string_view kind) {
  const auto sum = [&](std::string_view term, const Values& operands, Type type) {
    return b.reduce(term == "x" ? b.cast(x, type) : b.pointwise(term, operands, type), axes, "sum");
  };
  if (kind == "Sum") return b.reduce(x, axes, "sum");
  if (kind == "Mean") return b.reduce(x, axes, "mean");
  if (kind == "Max") return b.reduce(x, axes, "max");
  if (kind == "Min") return b.reduce(x, axes, "min");
  if (kind == "Prod") return b.reduce(x, axes, "product");
  if (kind == "L1") return sum("abs(x)", {x}, x.type);
  if (kind == "SumSquare") return sum("x*x", {x}, x.type);
  if (kind == "L2") return b.pointwise("sqrt(x)", {sum("x*x", {x}, Type::f32)}, x.type);
  if (kind == "LogSum") return b.pointwise("log(x)", {sum("x", {x}, Type::f32)}, x.type);
  const Value top = b.pointwise("where(is_inf(x),0,x)", {b.reduce(x, axes, "max")}, Type::f32);
  return b.pointwise("log(x)+y", {sum("exp(x-y)", {x, top}, Type::f32), top}, x.type);
}

Values reduction(Builder& b, const Node& node) {
  const Value& x = node[0];
  Shape axes = x.axes(node.list(b, "axes", 1));
  if (axes.empty() && !node.flag("noop_with_empty_axes")) axes = counting(0, x.rank());
  return {without_axes(reduced(b, x, axes, node.type.substr(std::size("Reduce") - 1)), axes, node)};
}

Values arg_reduction(Builder& b, const Node& node) {
  const Index axis = node[0].axis(node.integer("axis", 0));
  const std::string line =
      fmt::format("reduce mode={} last={:d}", node.type == "ArgMax" ? "argmax" : "argmin",
                  node.flag("select_last_index"));
  return {without_axes(b.along_axis(line, node[0], axis, Type::i64), {axis}, node)};
}

// Before opset 13, these took all the axes from theirs on as one.
Values softmax(Builder& b, const Node& node) {
  Value x = node[0];
  const Index axis = x.axis(node.integer("axis", node.opset < 13 ? 1 : -1));
  if (x.elements() == 0) return {x};
  if (node.opset < 13 && x.elements(axis + 1, x.rank()) > 1) {
    x = x.as(joined({part_of(x.shape, 0, axis), {x.elements(axis, x.rank())}}));
  }
  if (node.type != "Hardmax") {
    const char* line = node.type == "LogSoftmax" ? "softmax log=1" : "softmax";
    return {b.along_axis(line, x, axis).as(node[0].shape)};
  }
  const Value best = b.along_axis("reduce mode=argmax", x, axis, Type::i32);
  return {b.pointwise("eq(x,y)", {best, b.positions(x.shape[axis], axis, x.rank())}, x.type)
              .as(node[0].shape)};
}

Values cumulative_sum(Builder& b, const Node& node) {
  Value x = node[0];
  const Index axis = x.axis(to_index(b.number(node[1], "axis")));
  const Index size = x.shape[axis];
  if (x.elements() == 0) return {x};
  const Stretch order = node.flag("reverse") ? Stretch{size - 1, size, -1} : Stretch{0, size};
  x = b.slice(x, axis, order);
  if (node.flag("exclusive")) {
    Shape first = x.shape;
    first[axis] = 1;
    x = b.concat({b.filled(x.type, first, 0), b.slice(x, axis, {0, size - 1})}, axis);
  }
  return {b.slice(b.along_axis("cumsum", x, axis), axis, order)};
}

}  // namespace

Rules reduction_rules() {
  return {{"ReduceSum ReduceMean ReduceMax ReduceMin ReduceProd ReduceL1 ReduceL2 ReduceSumSquare "
           "ReduceLogSum ReduceLogSumExp",
           "axes keepdims noop_with_empty_axes", reduction},
          {"ArgMax ArgMin", "axis keepdims select_last_index", arg_reduction},
          {"Softmax LogSoftmax Hardmax", "axis", softmax},
          {"CumSum", "exclusive reverse", cumulative_sum}};
}

}  // namespace hone::internal::importer
