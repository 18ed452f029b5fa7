// A node of an ONNX graph, with no libonnx in it. `kernels/onnx/rules/NAME.cpp` defines
// `ImportRule NAME::import_rule()`, which turns such nodes into problems, and the build lists it.
// The rules are part of the `hone` command, not of libhone.
#pragma once

#include <algorithm>
#include <map>
#include <optional>
#include <string>
#include <vector>

#include "kernels/core/problem.hpp"

namespace hone::internal {

struct NodeTensor {
  enum class Origin {
    constant,  // Known when the model is loaded, though its values may be stored elsewhere.
    given,     // An input of the graph, which is how some exporters leave the weights.
    computed,
  };

  std::string name;  // Empty for an optional input that is left out.
  int type = 0;      // ONNX's number for the element type. Zero if it is not known.
  std::optional<Shape> shape;
  std::optional<std::vector<double>> values;  // Only of a small constant.
  Origin origin = Origin::computed;
  std::string doubt;  // Why there is no shape, and the remedy.
};

struct NodeAttribute {
  enum class Kind { other, integer, integers, real, reals, text, tensor };

  Kind kind = Kind::other;
  std::vector<Index> integers;
  std::vector<float> reals;
  std::string text;
  NodeTensor tensor;
};

struct ImportedNode {
  Problem problem;
  Shape output;  // As the model sees it, which may differ in rank from the problem's.

  // The axis of `output` along which a scale and a shift can be folded into the weights and bias.
  std::optional<Index> channel_axis;
};

struct Node {
  std::string type;   // With its domain, if that is not ONNX's own: "com.example.Blur".
  std::string place;  // For messages: "Conv 'stem/conv'".
  Index opset = 0;
  std::vector<NodeTensor> inputs;
  std::vector<std::string> outputs;
  std::map<std::string, NodeAttribute, std::less<>> attributes;

  bool has_input(std::size_t i) const { return i < inputs.size() && !inputs[i].name.empty(); }
  bool has(std::string_view name) const { return attributes.contains(name); }
  bool is_one_of(std::initializer_list<std::string_view> types) const {
    return std::ranges::count(types, type) > 0;
  }

  // A rule may ask this of every input that is there.
  const Shape& shape(std::size_t input) const { return *inputs[input].shape; }

  Index integer(std::string_view name, Index fallback) const;
  std::vector<Index> integers(std::string_view name, std::vector<Index> fallback = {}) const;
  float real(std::string_view name, float fallback) const;
  std::string text(std::string_view name, std::string_view fallback) const;

  // The problem that `line` spells, in the data type of the first input, with its own output.
  Result<ImportedNode> as(const std::string& line) const;

  // Refuses weights that are missing, and skips those that are computed on each run.
  Status require_weights() const;
};

// For a valid node that hone has no problem for. Code::bad_input is for a broken one.
inline constexpr ErrorMaker<Code::unavailable> skipped;

struct ImportRule {
  std::vector<std::string_view> node_types;

  // The node has at least one input, and none of its inputs is empty or past the limit on rank.
  Result<ImportedNode> (*translate)(const Node& node) = nullptr;
};

std::vector<ImportRule> import_rules();

}  // namespace hone::internal
