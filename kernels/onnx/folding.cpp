#include "kernels/onnx/folding.hpp"

#include <algorithm>
#include <cmath>
#include <limits>

namespace hone::internal {
namespace {

using Origin = NodeTensor::Origin;

// One value for all, or one for each position on `axis` of a tensor of rank `rank`.
bool is_per_channel(const NodeTensor& tensor, Index rank, Index axis) {
  if (tensor.origin != Origin::constant || !tensor.shape || std::ssize(*tensor.shape) > rank) {
    return false;
  }
  for (Index i = rank - std::ssize(*tensor.shape); const Index size : *tensor.shape) {
    if (i++ != axis && size != 1) return false;
  }
  return true;
}

// Whether `node` only scales or shifts each channel of `tensor`.
bool is_affine(const Node& node, const std::string& tensor, const ImportedNode& layer) {
  const bool is_first = node.inputs[0].name == tensor;
  if (node.type == "Identity") return true;
  if (!layer.channel_axis) return false;
  if (node.type == "BatchNormalization") {
    const auto is_computed = [](const NodeTensor& each) { return each.origin == Origin::computed; };
    return is_first && layer.channel_axis == 1 && node.outputs.size() == 1 &&
           node.integer("training_mode", 0) == 0 && node.integer("spatial", 1) == 1 &&
           std::none_of(node.inputs.begin() + 1, node.inputs.end(), is_computed);
  }
  if (node.inputs.size() != 2) return false;
  const bool is_linear = node.is_one_of({"Add", "Mul", "Sub"}) || (node.type == "Div" && is_first);
  return is_linear && is_per_channel(node.inputs[is_first ? 1 : 0], std::ssize(layer.output),
                                     *layer.channel_axis);
}

// An attribute before opset 11, and an input since. NaN if its value is not known.
double clip_bound(const Node& node, std::size_t input, std::string_view name, float fallback) {
  if (!node.has_input(input)) return node.real(name, fallback);
  const auto& values = node.inputs[input].values;
  return values && values->size() == 1 ? values->front() : std::nan("");
}

// Empty if the node is no activation of hone's.
std::string_view activation_of(const Node& node) {
  if (node.type == "Relu") return "relu";
  if (node.type == "LeakyRelu") return "leaky_relu";
  if (node.type == "Sigmoid") return "sigmoid";
  if (node.type == "HardSwish") return "hardswish";
  constexpr float kLargest = std::numeric_limits<float>::max();
  if (node.type != "Clip" || clip_bound(node, 1, "min", -kLargest) != 0) return {};
  const double top = clip_bound(node, 2, "max", kLargest);
  if (top == 6) return "relu6";
  return top >= kLargest ? "relu" : "";
}

}  // namespace

Folder::Folder(const Graph& graph) : graph_(graph), folded_(graph.nodes.size()) {
  for (const Node& node : graph.nodes) {
    for (const NodeTensor& input : node.inputs) readers_[input.name].push_back(&node);
  }
}

std::vector<const Node*> Folder::sole_readers(const std::string& tensor, Index count) const {
  const auto nodes = readers_.find(tensor);
  if (tensor.empty() || nodes == readers_.end() || std::ssize(nodes->second) != count ||
      graph_.readers.at(tensor) != count) {
    return {};
  }
  return nodes->second;
}

// Before opset 14, hardswish is written as x * HardSigmoid(x).
bool Folder::fold_split_hardswish(const std::string& tensor) {
  const std::vector<const Node*> pair = sole_readers(tensor, 2);
  if (pair.empty()) return false;
  const Node& gate = *pair[0];
  if (gate.type != "HardSigmoid" || std::abs(gate.real("alpha", 0.2F) - 1.0 / 6) > 1e-4 ||
      gate.real("beta", 0.5F) != 0.5F || pair[1]->type != "Mul" ||
      sole_readers(gate.outputs[0], 1) != std::vector{pair[1]}) {
    return false;
  }
  mark(gate);
  mark(*pair[1]);
  return true;
}

Result<Problem> Folder::fold_into(const Node& node, const ImportedNode& imported) {
  const Problem& problem = imported.problem;
  Attributes attributes = problem.attributes();
  if (!attributes.declares("act")) return problem;
  std::string tensor = node.outputs[0];
  std::vector<const Node*> next = sole_readers(tensor, 1);
  while (!next.empty() && is_affine(*next[0], tensor, imported)) {
    mark(*next[0]);
    tensor = next[0]->outputs[0];
    next = sole_readers(tensor, 1);
  }
  if (fold_split_hardswish(tensor)) {
    HONE_TRY(attributes.set("act", "hardswish"));
  } else if (!next.empty() && next[0]->inputs[0].name == tensor &&
             !activation_of(*next[0]).empty()) {
    mark(*next[0]);
    HONE_TRY(attributes.set("act", activation_of(*next[0])));
    if (next[0]->type == "LeakyRelu") {
      const std::string slope = fmt::format("{}", next[0]->real("alpha", 0.01F));
      HONE_TRY(attributes.set("slope", slope).at(next[0]->place));
    }
  }
  return Problem::make(problem.op(), std::move(attributes), problem.layout(), problem.dtype());
}

}  // namespace hone::internal
