#include "kernels/onnx/evaluate.hpp"

#include <algorithm>
#include <cmath>
#include <functional>
#include <numeric>

#include "kernels/onnx/graph.hpp"

namespace hone::internal {
namespace {

using Values = std::vector<double>;
using MaybeValues = std::optional<Values>;

NodeTensor constant(int type, Values values, bool is_scalar = false) {
  return {.type = type,
          .shape = is_scalar ? Shape{} : Shape{std::ssize(values)},
          .values = std::move(values),
          .origin = NodeTensor::Origin::constant};
}

std::optional<NodeTensor> stored_constant(const Node& node) {
  if (node.attributes.size() != 1) return std::nullopt;
  const NodeAttribute& value = node.attributes.begin()->second;
  using enum NodeAttribute::Kind;
  if (value.kind == tensor) return value.tensor;
  if (value.kind == integer || value.kind == integers) {
    return constant(kOnnxInt64, {value.integers.begin(), value.integers.end()},
                    value.kind == integer);
  }
  if (value.kind != real && value.kind != reals) return std::nullopt;
  return constant(kOnnxFloat, {value.reals.begin(), value.reals.end()}, value.kind == real);
}

Index from_start(Index position, Index size) { return position < 0 ? position + size : position; }

// Later opsets take as an input what earlier ones take as an attribute.
Shape operand(const Node& node, std::size_t input, std::string_view attribute) {
  if (!node.has_input(input)) return node.integers(attribute);
  Shape values;
  std::ranges::transform(*node.inputs[input].values, std::back_inserter(values), to_index);
  return values;
}

// Reads a tensor of `shape` out of `all`, from `first` and by a step along each dimension.
MaybeValues view(const Values& all, const Shape& shape, const Shape& steps, Index first = 0) {
  Values values(element_count(shape));
  for (Index i = 0; i < std::ssize(values); ++i) {
    Index at = first;
    for (Index axis = std::ssize(shape) - 1, rest = i; axis >= 0; rest /= shape[axis--]) {
      at += rest % shape[axis] * steps[axis];
    }
    if (at < 0 || at >= std::ssize(all)) return std::nullopt;
    values[i] = all[at];
  }
  return values;
}

MaybeValues broadcast(const NodeTensor& input, const Shape& output) {
  if (!input.values || input.shape->size() > output.size()) return std::nullopt;
  Shape shape = *input.shape;
  shape.insert(shape.begin(), output.size() - shape.size(), 1);
  Shape steps = strides_of(shape);
  for (std::size_t axis = 0; axis < shape.size(); ++axis) {
    if (shape[axis] != 1 && shape[axis] != output[axis]) return std::nullopt;
    if (shape[axis] == 1) steps[axis] = 0;
  }
  return view(*input.values, output, steps);
}

MaybeValues transpose(const Node& node, const Shape& output) {
  const Shape strides = strides_of(node.shape(0));
  Shape steps(strides.rbegin(), strides.rend());
  const Shape order = node.integers("perm");
  if (output.size() != steps.size() || order.size() > steps.size()) return std::nullopt;
  for (std::size_t i = 0; i < order.size(); ++i) {
    const std::optional<Index> axis = place_in(std::ssize(strides), order[i]);
    if (!axis) return std::nullopt;
    steps[i] = strides[*axis];
  }
  return view(*node.inputs[0].values, output, steps);
}

MaybeValues slice(const Node& node, const Shape& output) {
  const Shape& shape = node.shape(0);
  const Shape starts = operand(node, 1, "starts");
  const Shape axes = operand(node, 3, "axes");
  const Shape leaps = operand(node, 4, "steps");
  if (output.size() != shape.size()) return std::nullopt;
  const Shape strides = strides_of(shape);
  Shape steps = strides;
  Index first = 0;
  for (Index i = 0; i < std::ssize(starts); ++i) {
    const std::optional<Index> axis =
        place_in(std::ssize(shape), i < std::ssize(axes) ? axes[i] : i);
    if (!axis) return std::nullopt;
    const Index size = shape[*axis];
    first += std::clamp<Index>(from_start(starts[i], size), 0, size - 1) * strides[*axis];
    if (i < std::ssize(leaps)) steps[*axis] = std::clamp(leaps[i], -size, size) * strides[*axis];
  }
  return view(*node.inputs[0].values, output, steps, first);
}

// Gather and Concat both copy runs of the dimensions after their axis, for each index before it.
MaybeValues along_axis(const Node& node) {
  const Shape& shape = node.shape(0);
  const std::optional<Index> axis = place_in(std::ssize(shape), node.integer("axis", 0));
  if (!axis) return std::nullopt;
  const Index rows = element_count({shape.begin(), shape.begin() + *axis});
  if (rows > kSmallConstant) return std::nullopt;
  Values values;
  const auto append = [&](const Values& all, Index part, Index parts) {
    const Index length = std::ssize(all) / parts;
    std::copy_n(all.begin() + part * length, length, std::back_inserter(values));
  };
  for (Index row = 0; row < rows; ++row) {
    if (node.type == "Concat") {
      for (const NodeTensor& input : node.inputs)
        append(input.values.value_or(Values{}), row, rows);
      continue;
    }
    for (const Index index : operand(node, 1, "")) {
      const std::optional<Index> place = place_in(shape[*axis], index);
      if (!place) return std::nullopt;
      append(*node.inputs[0].values, row * shape[*axis] + *place, rows * shape[*axis]);
    }
  }
  return values;
}

// For the nodes that only move their input's values, or repeat one.
MaybeValues rearrange(const Node& node, const Shape& output) {
  if (node.is_one_of({"Identity", "Reshape", "Flatten", "Squeeze", "Unsqueeze"})) {
    return node.inputs[0].values;
  }
  if (node.is_one_of({"Concat", "Gather"})) return along_axis(node);
  if (node.type == "ConstantOfShape") {
    if (!node.has("value")) return Values(element_count(output));
    return broadcast(node.attributes.at("value").tensor, output);
  }
  if (node.inputs[0].values->empty()) return std::nullopt;
  if (node.type == "Expand") return broadcast(node.inputs[0], output);
  if (node.type == "Transpose") return transpose(node, output);
  return node.type == "Slice" ? slice(node, output) : std::nullopt;
}

// One element of the output, from that of each input. NaN for a node that is not of this kind.
double element(const Node& node, const Values& inputs) {
  const std::string& type = node.type;
  const double x = inputs.front();
  const double y = inputs.back();
  if (type == "Cast") return x;
  if (type == "Neg") return -x;
  if (type == "Abs") return std::abs(x);
  if (type == "Floor") return std::floor(x);
  if (type == "Ceil") return std::ceil(x);
  if (type == "Round") return std::nearbyint(x);
  if (type == "Sqrt") return std::sqrt(x);
  if (type == "Reciprocal") return 1 / x;
  if (type == "Add") return x + y;
  if (type == "Sub") return x - y;
  if (type == "Mul") return x * y;
  if (type == "Div") return x / y;
  if (type == "Pow") return std::pow(x, y);
  if (type == "Mod")
    return node.integer("fmod", 0) != 0 ? std::fmod(x, y) : x - std::floor(x / y) * y;
  if (type == "Min") return std::ranges::min(inputs);
  if (type == "Max") return std::ranges::max(inputs);
  if (type == "Where" && inputs.size() == 3) return x != 0 ? inputs[1] : y;
  const std::map<std::string_view, bool> truths{
      {"Equal", x == y},          {"Less", x < y},
      {"Greater", x > y},         {"LessOrEqual", x <= y},
      {"GreaterOrEqual", x >= y}, {"Not", x == 0},
      {"And", x != 0 && y != 0},  {"Or", x != 0 || y != 0}};
  const auto truth = truths.find(type);
  return truth == truths.end() ? NAN : static_cast<double>(truth->second);
}

// For the nodes that make new values, in full precision.
MaybeValues compute(const Node& node, const Shape& output) {
  Values values(element_count(output));
  if (node.type == "ReduceProd" && values.size() == 1) {
    const Values& all = *node.inputs[0].values;
    return Values{std::accumulate(all.begin(), all.end(), 1.0, std::multiplies{})};
  }
  if (node.has("axis")) return std::nullopt;  // Before opset 7, broadcasting could start there.
  std::vector<Values> inputs(values.size());
  for (const NodeTensor& input : node.inputs) {
    const MaybeValues spread = broadcast(input, output);
    if (!spread) return std::nullopt;
    for (std::size_t i = 0; i < values.size(); ++i) inputs[i].push_back((*spread)[i]);
  }
  for (std::size_t i = 0; i < values.size(); ++i) {
    values[i] = node.type == "Range" ? inputs[i].front() + static_cast<double>(i) * inputs[i].back()
                                     : element(node, inputs[i]);
  }
  return values;
}

// Nothing if the type would overflow, or if a double might not hold its value exactly.
std::optional<double> round_to(int type, double value) {
  if (!(std::abs(value) < (type == kOnnxInt32 ? 0x1p31 : 0x1p53))) return std::nullopt;
  if (type == kOnnxInt32 || type == kOnnxInt64) return std::trunc(value);
  if (type == kOnnxFloat) return static_cast<float>(value);
  if (type == kOnnxBool) return value != 0 ? 1 : 0;
  return type == kOnnxDouble ? std::optional(value) : std::nullopt;
}

}  // namespace

Index to_index(double value) {
  return std::isnan(value) ? 0 : static_cast<Index>(std::clamp(value, -4e18, 4e18));
}

std::optional<Index> place_in(Index size, Index position) {
  if (position < -size || position >= size) return std::nullopt;
  return from_start(position, size);
}

std::optional<NodeTensor> constant_of(const Node& node) {
  if (node.type == "Constant") return stored_constant(node);
  if (!node.has_input(0) || !node.is_one_of({"Shape", "Size"})) return std::nullopt;
  const Shape& shape = node.shape(0);
  if (node.type == "Size")
    return constant(kOnnxInt64, {static_cast<double>(element_count(shape))}, true);
  const Index rank = std::ssize(shape);
  const Index start = std::clamp<Index>(from_start(node.integer("start", 0), rank), 0, rank);
  const Index end = std::clamp(from_start(node.integer("end", rank), rank), start, rank);
  return constant(kOnnxInt64, {shape.begin() + start, shape.begin() + end});
}

std::optional<std::vector<double>> evaluate(const Node& node, const NodeTensor& output) {
  const auto is_known = [](const NodeTensor& input) { return input.name.empty() || input.values; };
  if (!output.shape || !node.has_input(0) || !std::ranges::all_of(node.inputs, is_known)) {
    return std::nullopt;
  }
  const Index count = element_count(*output.shape);
  if (count == 0) return Values{};
  if (count > kSmallConstant) return std::nullopt;
  // The ends of slices pass through such a Cast, and are too large to be exact.
  if (node.type == "Cast" && output.type == node.inputs[0].type) return node.inputs[0].values;
  if (MaybeValues moved = rearrange(node, *output.shape)) {
    return std::ssize(*moved) == count ? std::move(moved) : std::nullopt;
  }
  MaybeValues values = compute(node, *output.shape);
  if (!values) return std::nullopt;
  for (double& value : *values) {
    const std::optional<double> rounded = round_to(output.type, value);
    if (!rounded) return std::nullopt;
    value = *rounded;
  }
  return values;
}

}  // namespace hone::internal
