#include <algorithm>
#include <cmath>

#include "suite/onnx/graph.hpp"
#include "suite/onnx/inference.hpp"

namespace hone::internal {
namespace {

using Values = std::vector<double>;

NodeTensor constant(int type, Values values, bool is_scalar = false) {
  return {.type = type,
          .shape = is_scalar ? Shape{} : Shape{std::ssize(values)},
          .values = std::move(values),
          .origin = NodeTensor::Origin::constant};
}

// Counts a negative position from the end, as Shape and Slice do.
Index position_in(Index size, Index position) {
  return std::clamp<Index>(position < 0 ? position + size : position, 0, size);
}

template <typename Sequence>
Values slice(const Sequence& all, Index start, Index end) {
  start = position_in(std::ssize(all), start);
  return {all.begin() + start, all.begin() + std::max(start, position_in(std::ssize(all), end))};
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

std::optional<NodeTensor> arithmetic(const Node& node) {
  const Values& a = *node.inputs[0].values;
  const Values& b = *node.inputs[1].values;
  if (a.size() != b.size() && a.size() != 1 && b.size() != 1) return std::nullopt;
  const int type = node.inputs[0].type;
  Values values(a.size() == 1 ? b.size() : a.size());
  for (std::size_t i = 0; i < values.size(); ++i) {
    const double x = a[i % a.size()];
    const double y = b[i % b.size()];
    double value = node.type == "Add" ? x + y : x - y;
    if (node.type == "Mul") value = x * y;
    if (node.type == "Div") value = x / y;
    if (!(std::abs(value) < 1e18)) return std::nullopt;
    values[i] = type == kOnnxFloat ? static_cast<float>(value) : std::trunc(value);
  }
  return constant(type, values, node.shape(0).empty() && node.shape(1).empty());
}

std::optional<NodeTensor> select(const Node& node) {
  const Values& all = *node.inputs[0].values;
  const int type = node.inputs[0].type;
  if (node.type == "Gather" && node.has_input(1)) {
    Values values;
    for (const double index : *node.inputs[1].values) {
      if (to_index(index) < -std::ssize(all) || to_index(index) >= std::ssize(all))
        return std::nullopt;
      values.push_back(all[position_in(std::ssize(all), to_index(index))]);
    }
    return constant(type, values, node.shape(1).empty());
  }
  const auto bound = [&](std::size_t input, std::string_view name, Index fallback) {
    const bool is_input = node.has_input(input) && !node.inputs[input].values->empty();
    return is_input ? to_index(node.inputs[input].values->front()) : node.integer(name, fallback);
  };
  if (node.type != "Slice" || bound(4, "", 1) != 1) return std::nullopt;
  return constant(type, slice(all, bound(1, "starts", 0), bound(2, "ends", 0)));
}

// The inputs are scalars or vectors, and their values are known.
std::optional<NodeTensor> compute(const Node& node) {
  const std::string& type = node.type;
  NodeTensor result = node.inputs[0];
  Values& values = *result.values;
  const bool is_scalar = result.shape->empty();
  if (type == "Identity") return result;
  if (type == "Cast") {
    result.type = static_cast<int>(node.integer("to", 0));
    if (result.type == kOnnxInt32 || result.type == kOnnxInt64) {
      for (double& value : values) value = std::trunc(value);
    } else if (result.type != kOnnxFloat) {
      return std::nullopt;
    }
    return result;
  }
  if (type == "Floor" || type == "Ceil") {
    for (double& value : values) value = type == "Floor" ? std::floor(value) : std::ceil(value);
    return result;
  }
  if (type == "Unsqueeze" || type == "Reshape") {
    const Index axes =
        node.has_input(1) ? std::ssize(*node.inputs[1].values) : std::ssize(node.integers("axes"));
    if (axes != 1 || (type == "Unsqueeze" && !is_scalar)) return std::nullopt;
    return constant(result.type, values);
  }
  if (type == "Squeeze" && values.size() == 1) return constant(result.type, values, true);
  if (type == "Concat") {
    for (std::size_t i = 1; i < node.inputs.size(); ++i) {
      if (!node.has_input(i) || std::ssize(values) > kSmallConstant) return std::nullopt;
      values.insert(values.end(), node.inputs[i].values->begin(), node.inputs[i].values->end());
    }
    return constant(result.type, values);
  }
  const bool is_exact =
      result.type == kOnnxFloat || result.type == kOnnxInt32 || result.type == kOnnxInt64;
  if (is_exact && node.has_input(1) &&
      (type == "Add" || type == "Sub" || type == "Mul" || type == "Div")) {
    return arithmetic(node);
  }
  return select(node);
}

}  // namespace

Index to_index(double value) {
  return std::isnan(value) ? 0 : static_cast<Index>(std::clamp(value, -4e18, 4e18));
}

std::optional<NodeTensor> evaluate(const Node& node) {
  if (node.type == "Constant") return stored_constant(node);
  if (!node.has_input(0)) return std::nullopt;
  if (node.type == "Shape") {
    return constant(kOnnxInt64, slice(node.shape(0), node.integer("start", 0),
                                      node.integer("end", kMaxElements)));
  }
  const bool is_known = std::ranges::all_of(node.inputs, [](const NodeTensor& input) {
    return input.name.empty() || (input.values && input.shape->size() <= 1);
  });
  return is_known ? compute(node) : std::nullopt;
}

}  // namespace hone::internal
