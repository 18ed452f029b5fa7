#include "kernels/onnx/shapes.hpp"

#include <algorithm>

#include "kernels/core/text.hpp"
#include "kernels/onnx/evaluate.hpp"
#include "kernels/onnx/inference.hpp"

namespace hone::internal {
namespace {

using Origin = NodeTensor::Origin;

// What keeps a node with known shapes from being offered to its rule.
Status check_offer(const Node& node) {
  if (!node.has_input(0)) return bad_input("it has no input");
  for (const NodeTensor& input : node.inputs) {
    if (input.name.empty()) continue;
    const Shape& shape = *input.shape;
    if (std::ranges::any_of(shape, [](Index size) { return size < 0 || size > kMaxElements; })) {
      return bad_input("{} has the shape {}, but the limit for a size is 0 to {}",
                       quote(input.name), quote(to_string(shape)), kMaxElements);
    }
    if (std::ranges::count(shape, 0) > 0) return skipped("it has an empty tensor");
    if (shape.size() > kMaxRank) return skipped("its rank is past the limit of {}", kMaxRank);
  }
  return node.shape(0).empty() ? skipped("its input is a scalar") : Status{};
}

class Walk {
 public:
  Walk(Graph& graph, const std::map<std::string, Index>& dimensions)
      : graph_(graph), dimensions_(dimensions), tensors_(graph.initializers) {}

  Status add_inputs(std::vector<std::string>& names);
  Result<ImportedNode> visit(Node& node);

 private:
  Result<ImportedNode> translate(const Node& node, const std::string& doubt, Origin origin) const;
  Status add_output(const Node& node, const std::string& name, NodeTensor output, bool is_certain);

  Graph& graph_;
  const std::map<std::string, Index>& dimensions_;
  std::map<std::string, NodeTensor> tensors_;
  std::vector<ImportRule> rules_ = import_rules();
};

Status Walk::add_inputs(std::vector<std::string>& names) {
  std::vector<std::string> missing;
  std::string remedy;
  for (const std::string& name : graph_.inputs) {
    const Graph::Declared& declared = graph_.declared[name];
    NodeTensor& tensor = tensors_[name] = {name, declared.type, {}, {}, Origin::given};
    if (!declared.dimensions) {
      tensor.doubt = fmt::format("the input {} has no shape; export it with one", quote(name));
      continue;
    }
    tensor.shape.emplace();
    for (const auto& [size, symbol] : *declared.dimensions) {
      const std::string key = symbol.empty() || symbol == "?"
                                  ? fmt::format("{}:{}", name, tensor.shape->size())
                                  : symbol;
      const auto given = dimensions_.find(key);
      tensor.shape->push_back(size < 0 && given != dimensions_.end() ? given->second : size);
      if (size >= 0 || std::ranges::count(names, key) > 0) continue;
      names.push_back(key);
      if (given != dimensions_.end()) continue;
      missing.push_back(fmt::format("{} of the input {}", quote(key), quote(name)));
      remedy += " --dim " + quote(key + "=SIZE");
    }
  }
  if (missing.empty()) return {};
  return bad_input("no size is known for the symbolic dimension {}; add{}",
                   join(missing, ", nor for "), remedy);
}

Result<ImportedNode> Walk::translate(const Node& node, const std::string& doubt,
                                     Origin origin) const {
  const auto rule = std::ranges::find_if(rules_, [&](const ImportRule& each) {
    return std::ranges::count(each.node_types, node.type) > 0;
  });
  if (rule == rules_.end()) return skipped("");
  if (origin == Origin::constant) return skipped("its result is a constant");
  if (!doubt.empty()) return skipped("{}", doubt);
  HONE_TRY(check_offer(node));
  return rule->translate(node);
}

// A stored shape is preferred to libonnx's, but one that contradicts a rule of hone's is stale.
Status Walk::add_output(const Node& node, const std::string& name, NodeTensor output,
                        bool is_certain) {
  const Graph::Declared& declared = graph_.declared[name];
  if (output.type == 0) output.type = declared.type;
  if (declared.dimensions && !output.values) {
    Shape stored;
    for (const auto& [size, symbol] : *declared.dimensions) {
      const auto given = dimensions_.find(symbol);
      stored.push_back(size < 0 && given != dimensions_.end() ? given->second : size);
    }
    const auto allows = [](Index size, Index inferred) { return size < 0 || size == inferred; };
    const bool agrees = output.shape && std::ranges::equal(stored, *output.shape, allows);
    // A symbol says little: exporters reuse an input's names for outputs of other sizes.
    const auto is_fixed = [](const Graph::Declared::Dimension& each) { return each.size >= 0; };
    const bool is_literal = std::ranges::all_of(*declared.dimensions, is_fixed);
    if (is_certain && !agrees && is_literal && !stored.empty()) {
      return bad_input(
          "its output is {}, but the model stores {}; export it again, or clear its value_info",
          to_string(*output.shape), to_string(stored));
    }
    const bool is_whole = std::ranges::all_of(stored, [](Index size) { return size >= 0; });
    if (is_whole && (!output.shape || (is_literal && !is_certain && !stored.empty()))) {
      output.shape = stored;
    }
  }
  if (output.shape) {
    output.doubt.clear();
  } else if (output.doubt.empty()) {
    output.doubt = fmt::format(
        "the shape after {} depends on data or has no rule; export with inputs of fixed sizes, or "
        "store that shape in the model's value_info",
        node.place);
  }
  output.name = name;
  if (tensors_.emplace(name, std::move(output)).second) return {};
  return bad_input("its output {} is already defined", quote(name));
}

Result<ImportedNode> Walk::visit(Node& node) {
  if (node.outputs.empty()) return bad_input("it has no output");
  std::string doubt;
  Origin origin = node.inputs.empty() ? Origin::computed : Origin::constant;
  for (NodeTensor& input : node.inputs) {
    if (input.name.empty()) continue;
    const auto known = tensors_.find(input.name);
    if (known == tensors_.end()) {
      return bad_input("it reads {}, which nothing before it gives", quote(input.name));
    }
    input = known->second;
    if (!input.shape && doubt.empty()) doubt = input.doubt;
    if (input.origin != Origin::constant) origin = Origin::computed;
  }
  // A subgraph reads tensors that are not among its node's inputs.
  if (node.is_one_of({"If", "Loop", "Scan"})) origin = Origin::computed;

  Result<ImportedNode> imported = translate(node, doubt, origin);
  if (imported.status().code() == Code::bad_input) return imported;
  std::vector<NodeTensor> outputs;
  if (imported) {
    outputs = {{.type = node.inputs[0].type, .shape = imported->output}};
  } else if (doubt.empty()) {
    if (std::optional<NodeTensor> value = constant_of(node)) {
      origin = Origin::constant;
      outputs = {*std::move(value)};
    } else if (Result<std::vector<NodeTensor>> inferred = infer_outputs(node)) {
      outputs = *std::move(inferred);
      outputs[0].values = evaluate(node, outputs[0]);
    } else {
      doubt = fmt::format(
          "the shape after {} is not certain ({}); give the inputs fixed sizes and store the "
          "shapes in the model, with "
          "onnx.shape_inference.infer_shapes in Python",
          node.place, inferred.status().message());
    }
  }
  outputs.resize(node.outputs.size());
  for (std::size_t i = 0; i < outputs.size(); ++i) {
    if (node.outputs[i].empty()) continue;
    outputs[i].origin = origin;
    outputs[i].doubt = doubt;
    HONE_TRY(add_output(node, node.outputs[i], std::move(outputs[i]), imported.ok() && i == 0));
  }
  return imported;
}

}  // namespace

Result<Resolution> resolve_shapes(Graph& graph, const std::map<std::string, Index>& dimensions,
                                  const std::function<void(const Node&)>& on_node) {
  Walk walk(graph, dimensions);
  Resolution resolution;
  HONE_TRY(walk.add_inputs(resolution.dimensions));
  for (Node& node : graph.nodes) {
    on_node(node);
    const Status& status = resolution.nodes.emplace_back(walk.visit(node)).status();
    if (status.code() == Code::bad_input) return status.at(node.place);
  }
  return resolution;
}

}  // namespace hone::internal
