// A node with its inputs found, and the rules that turn one into steps. The files of rules/ hold
// them, by family. A rule throws a Refusal if the node is broken, or if hone can't run it.
#pragma once

#include <map>
#include <optional>
#include <string_view>
#include <vector>

#include "kernels/onnx/builder.hpp"
#include "kernels/onnx/file.hpp"

namespace hone::internal::importer {

using NodeAttributes = std::map<std::string_view, const StoredAttribute*>;

struct Node {
  std::string_view type;
  Index opset = 0;
  std::vector<std::optional<Value>> inputs;
  std::vector<bool> outputs;  // Whether each is read.
  NodeAttributes attributes;

  bool has_input(std::size_t i) const { return i < inputs.size() && inputs[i]; }
  bool wants(std::size_t output) const { return output < outputs.size() && outputs[output]; }
  const Value& operator[](std::size_t input) const;
  Values all_inputs() const;  // At least one.

  bool has(std::string_view name) const { return attributes.contains(name); }
  const StoredAttribute& attribute(std::string_view name) const;

  // Without a fallback, the attribute is required.
  Index integer(std::string_view name, std::optional<Index> fallback = {}) const;
  bool flag(std::string_view name, bool fallback = false) const { return integer(name, fallback); }
  Shape integers(std::string_view name, const Shape& fallback = {}) const;
  float real(std::string_view name, float fallback) const;

  // One of `words`, which has spaces between them. The first is the default.
  std::string word(std::string_view name, std::string_view words) const;

  // What was an attribute in older opsets, and is an input in newer ones. Empty if it is neither.
  Shape list(Builder& b, std::string_view name, std::size_t input) const;
};

struct Rule {
  // Both have spaces between names. A node with another attribute is skipped, since an opset that
  // is newer than the rule may have added it.
  std::string_view types;
  std::string_view attributes;

  // Gives at least the outputs that the node wants.
  Values (*translate)(Builder& b, const Node& node) = nullptr;
};

using Rules = std::vector<Rule>;

Rules attention_rules();
Rules indexing_rules();
Rules movement_rules();
Rules normalisation_rules();
Rules pointwise_rules();
Rules product_rules();
Rules quantised_rules();
Rules reduction_rules();
Rules resize_rules();
Rules shape_rules();
Rules window_rules();

const std::map<std::string_view, Rule>& rules_by_type();

// What families share.

// The activation that ONNX Runtime has fused into a node.
Value fused_activation(Builder& b, const Node& node, const Value& x);

// `x` times `scale`, plus a bias, after normalising over the axes from `axis` on.
struct LayerNorm {
  Index axis = 0;
  float epsilon = 0;
  bool is_rms = false;
  Value operator()(Builder& b, const Value& x, const Value& scale,
                   const std::optional<Value>& bias) const;
};

}  // namespace hone::internal::importer
