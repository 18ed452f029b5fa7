#include "kernels/onnx/walk.hpp"

#include <algorithm>

#include "kernels/core/float_mode.hpp"
#include "kernels/core/text.hpp"
#include "kernels/onnx/order.hpp"

namespace hone::internal::importer {
namespace {

// Functions that call each other multiply a model's size. This bounds it, in bytes of names and
// elements of lists, with every call written out.
constexpr Index kMaxExpandedSize = Index{1} << 26;

constexpr std::size_t kLongestName = 256;  // Of a node, in its steps.

using Outputs = std::vector<std::optional<Value>>;

// A graph, a branch of an If, or one call of a function.
struct Scope {
  const StoredGraph& graph;
  Scope* outer = nullptr;  // Whose tensors it may read.
  NodeAttributes given;    // What its nodes' attributes may refer to.
  Index opset = 0;
  std::string prefix;  // Of its nodes' names.
  int depth = 0;
  std::unordered_map<std::string_view, std::optional<Value>> values;
};

Value in_doubt(std::string why) { return {.doubt = std::make_shared<std::string>(std::move(why))}; }

// An edge that is cut is no real port, so it needs no cast.
Value as_computed(Value value) {
  if (value.type == Type::i64) value.type = Type::i32;
  return value;
}

Index expanded_size(const StoredGraph& graph) {
  Index size = 0;
  const auto add = [&](const std::vector<std::string>& names) {
    for (const std::string& name : names) size += 8 + std::ssize(name);
  };
  add(graph.inputs);
  add(graph.outputs);
  size += 8 * std::ssize(graph.defaults);
  for (const StoredNode& node : graph.nodes) {
    for (const auto* names : {&node.inputs, &node.outputs, &node.captured}) add(*names);
    size += node.type.size();
    for (const StoredAttribute& each : node.attributes) {
      size += 8 + each.name.size() + each.text.size() + each.integers.size() + each.reals.size();
    }
  }
  return size;
}

// Why a type has no rule, where more can be said than that.
std::string without_rule(std::string_view type) {
  if (type.starts_with("com.microsoft.nchwc.") || type == "com.microsoft.NhwcFusedConv") {
    return "ONNX Runtime made it for one kind of CPU; use the original model, or save it with "
           "graph_optimization_level at ORT_ENABLE_EXTENDED";
  }
  if (type.starts_with("com.microsoft.")) type.remove_prefix(type.rfind('.') + 1);
  for (const char* part :
       {"QLinear", "Integer", "DynamicQuantize", "NBits", "QGemm", "QAttention"}) {
    if (type.find(part) == std::string_view::npos) continue;
    return "hone doesn't have this quantised operator; quantise the model in the QDQ form";
  }
  return "";
}

class Walk {
 public:
  Walk(const File& file, const Options& options)
      : file_(file), options_(options), b_(file.source) {}

  Imported model(std::span<const std::optional<Shape>> shapes);

 private:
  const std::optional<Value>& find(Scope& scope, const std::string& name);
  Outputs run(Scope& scope, const std::vector<bool>& wanted);
  Outputs visit(Scope& scope, const StoredNode& stored, const Node& node);
  Outputs call(const Scope& scope, const StoredGraph& body, const Node& node, std::string name);
  Outputs go_round(Scope& scope, const StoredNode& stored, const Node& node, Values inferred);
  std::optional<Shape> stored_shape(const Declared& declared) const;
  void check_stored(const Scope& scope, const std::string& name, const Value& value);

  const File& file_;
  const Options& options_;
  Builder b_;
  std::vector<UnsupportedNode> unsupported_;
  std::map<std::string, Index>
      cut_off_;  // For each doubt, how many nodes it kept from their rules.
  Dimensions sizes_;
  bool is_stale_ = false;  // Whether a stored shape has been wrong.
  Index nodes_ = 0;
  Index size_ = 0;
};

const std::optional<Value>& Walk::find(Scope& scope, const std::string& name) {
  for (Scope* at = &scope; at != nullptr; at = at->outer) {
    if (const auto known = at->values.find(name); known != at->values.end()) return known->second;
    if (const auto stored = at->graph.initializers.find(name);
        stored != at->graph.initializers.end()) {
      return at->values[stored->first] = b_.stored(stored->second);
    }
  }
  refuse("it reads {}, which nothing gives", quote(name));
}

std::optional<Shape> Walk::stored_shape(const Declared& declared) const {
  if (!declared.shape || std::ssize(*declared.shape) > kMaxAxes) return std::nullopt;
  Shape shape;
  for (const auto& [size, symbol] : *declared.shape) {
    if (size < 0 && !sizes_.contains(symbol)) return std::nullopt;
    shape.push_back(size < 0 ? sizes_.at(symbol) : size);
  }
  return shape;
}

void Walk::check_stored(const Scope& scope, const std::string& name, const Value& value) {
  const auto declared = scope.graph.declared.find(name);
  if (declared == scope.graph.declared.end() || value.doubt || value.items) return;
  const std::optional<Shape> stored = stored_shape(declared->second);
  is_stale_ |= stored && !stored->empty() && *stored != value.shape;
}

// What the node reads must exist, so it becomes outputs of the graph. What it gives becomes inputs.
Outputs Walk::go_round(Scope& scope, const StoredNode& stored, const Node& node, Values inferred) {
  std::shared_ptr<const std::string> doubt;
  bool is_constant = !node.inputs.empty();
  for (const auto* names : {&stored.inputs, &stored.captured}) {
    for (const std::string& name : *names) {
      if (name.empty() || !find(scope, name)) continue;
      const Value& value = *find(scope, name);
      if (!value.is_constant && !value.may_be_weights) b_.output(name, as_computed(value));
      if (!doubt) doubt = value.doubt;
      is_constant &= value.is_constant;
    }
  }
  if (options_.infer && !doubt) inferred = or_refuse(options_.infer(node));
  inferred.resize(stored.outputs.size());
  Outputs outputs(inferred.size());
  for (std::size_t i = 0; i < outputs.size(); ++i) {
    if (!node.wants(i)) continue;
    Value& value = inferred[i];
    const auto declared = scope.graph.declared.find(stored.outputs[i]);
    if (value.type == Type::unknown && !is_stale_ && declared != scope.graph.declared.end()) {
      const std::optional<Shape> shape = stored_shape(declared->second);
      // A model whose batch was made symbolic often still says 1 within.
      const bool has_old_batch = shape && !shape->empty() && shape->front() == 1 &&
                                 !sizes_.empty() && declared->second.shape->front().size == 1 &&
                                 node.has_input(0) && node[0].rank() > 0 && node[0].shape[0] > 1;
      if (shape && !has_old_batch) value = {declared->second.type, *shape};
    }
    if (value.type != Type::unknown) {
      const std::string name = fmt::format("{}#{}", stored.outputs[i], b_.graph.inputs.size());
      outputs[i] = is_constant ? b_.absent(value.type, value.shape, bad_input("it can't be run"))
                               : b_.input(name, as_computed(value).type, value.shape);
      outputs[i]->type = value.type;
    } else if (doubt) {
      outputs[i] = Value{.doubt = doubt};
    } else {
      outputs[i] = in_doubt(fmt::format(
          "the shape after {} depends on data or has no rule; export with inputs of fixed sizes, "
          "and store that shape in the model's value_info",
          place_of(stored)));
    }
  }
  return outputs;
}

Outputs Walk::call(const Scope& scope, const StoredGraph& body, const Node& node,
                   std::string name) {
  Scope inner{.graph = body,
              .given = node.attributes,
              .opset = body.opset > 0 ? body.opset : scope.opset,
              .prefix = std::move(name) + "/",
              .depth = scope.depth + 1};
  for (const StoredAttribute& each : body.defaults) inner.given.emplace(each.name, &each);
  for (std::size_t i = 0; i < body.inputs.size(); ++i) {
    inner.values[body.inputs[i]] = i < node.inputs.size() ? node.inputs[i] : std::nullopt;
  }
  return run(inner, node.outputs);
}

Outputs Walk::visit(Scope& scope, const StoredNode& stored, const Node& node) {
  const std::string_view own = stored.name.empty() ? stored.outputs[0] : stored.name;
  std::string name =
      (scope.prefix + std::string(own.substr(0, kLongestName))).substr(0, kLongestName);
  const auto rule = rules_by_type().find(stored.type);
  const bool has_rule = rule != rules_by_type().end();
  if (const auto body = file_.functions.find(stored.type);
      !has_rule && body != file_.functions.end()) {
    return call(scope, body->second, node, std::move(name));
  }
  const auto doubtful =
      std::ranges::find_if(node.inputs, [](const auto& each) { return each && each->doubt; });
  const StoredGraph* branch = nullptr;
  b_.begin_node(name);
  const Result<Values> translated = guarded([&] {
    if (!has_rule && stored.type != "If") skip("{}", without_rule(stored.type));
    if (doubtful != node.inputs.end()) skip("");
    if (!has_rule) {
      const bool is_true = b_.number(node[0], "condition") != 0;
      branch = node.attribute(is_true ? "then_branch" : "else_branch").graph.get();
      if (branch == nullptr) refuse("its branch is not a graph");
      return Values{};
    }
    const std::vector<std::string_view> known = split(rule->second.attributes, ' ');
    for (const auto& [each, attribute] : node.attributes) {
      if (std::ranges::count(known, each) > 0 || each == "consumed_inputs") continue;
      if (!each.starts_with('_')) skip("hone doesn't know its attribute {}", quote(each));
    }
    Values values = rule->second.translate(b_, node);
    for (std::size_t i = values.size(); i < node.outputs.size(); ++i) {
      if (node.wants(i)) skip("hone can't give its output {}", quote(stored.outputs[i]));
    }
    return values;
  });
  if (branch != nullptr) {
    Scope inner{*branch, &scope, scope.given, scope.opset, scope.prefix, scope.depth + 1};
    return run(inner, node.outputs);
  }
  const Values surveyed = options_.survey ? options_.survey(stored, node, translated) : Values{};
  if (translated) return {translated->begin(), translated->end()};
  const Status& why = translated.status();
  if (why.code() != Code::unavailable && !options_.survey) throw Refusal(why.at(place_of(stored)));
  b_.abandon_node();
  if (has_rule && doubtful != node.inputs.end()) {
    ++cut_off_[*(*doubtful)->doubt];
  } else {
    unsupported_.push_back({type_of(stored), place_of(stored), why.message()});
  }
  Result<Outputs> outputs = guarded([&] { return go_round(scope, stored, node, surveyed); });
  return or_refuse(outputs ? outputs : outputs.status().at(place_of(stored)));
}

Outputs Walk::run(Scope& scope, const std::vector<bool>& wanted) {
  const StoredGraph& graph = scope.graph;
  if (scope.depth > kMaxDepth) {
    refuse("its functions call themselves, or nest past the limit of {}", kMaxDepth);
  }
  nodes_ += std::ssize(graph.nodes);
  size_ += expanded_size(graph);
  if (nodes_ > kMaxNodes || size_ > kMaxExpandedSize) {
    refuse("with its functions written out, it is past the limit of {} nodes, or {} MiB of names",
           kMaxNodes, kMaxExpandedSize >> 20);
  }
  std::unordered_set<std::string_view> read;
  Outputs results(std::min(wanted.size(), graph.outputs.size()));
  for (std::size_t i = 0; i < results.size(); ++i) {
    if (wanted[i]) read.insert(graph.outputs[i]);
  }
  for (const StoredNode* stored : nodes_in_order(graph, read)) {
    Node node{stored->type, scope.opset};
    for (const std::string& name : stored->inputs) {
      const auto input = guarded([&] { return name.empty() ? std::nullopt : find(scope, name); });
      node.inputs.push_back(or_refuse(input ? input : input.status().at(place_of(*stored))));
    }
    for (const std::string& name : stored->outputs) node.outputs.push_back(read.contains(name));
    for (const StoredAttribute& each : stored->attributes) {
      if (each.reference.empty()) {
        node.attributes[each.name] = &each;
      } else if (const auto given = scope.given.find(each.reference); given != scope.given.end()) {
        node.attributes[each.name] = given->second;
      }
    }
    Outputs outputs = visit(scope, *stored, node);
    for (std::size_t i = 0; i < node.outputs.size(); ++i) {
      if (!node.wants(i)) continue;
      if (i >= outputs.size() || !outputs[i])
        refuse("{}: it has no output {}", place_of(*stored), i);
      check_stored(scope, stored->outputs[i], *outputs[i]);
      scope.values[stored->outputs[i]] = std::move(outputs[i]);
    }
  }
  for (std::size_t i = 0; i < results.size(); ++i) {
    if (wanted[i]) results[i] = find(scope, graph.outputs[i]);
  }
  return results;
}

std::string why_no_port(const Value& value) {
  if (value.doubt) return *value.doubt;
  return port_dtype(value.type) ? "it is empty" : "its elements are " + name_of(value.type);
}

Imported Walk::model(std::span<const std::optional<Shape>> shapes) {
  Scope scope{.graph = file_.graph, .opset = file_.graph.opset};
  for (std::size_t i = 0; i < shapes.size(); ++i) {
    const ModelInput& input = file_.inputs[i];
    const Type type = file_.graph.declared.at(input.name).type;
    if (const auto known = options_.known.find(input.name); known != options_.known.end()) {
      scope.values[input.name] = small_constant(type, *shapes[i], known->second);
      continue;
    }
    Value value = shapes[i] ? b_.input(input.name, type, *shapes[i])
                            : in_doubt(fmt::format("the input {} has no shape; export it with one",
                                                   quote(input.name)));
    value.may_be_weights = options_.inputs_are_weights;
    if (!scope.values.emplace(input.name, value).second)
      refuse("two inputs are named {}", quote(input.name));
    if (value.tensor == kNoTensor) {
      unsupported_.push_back({"Input", "the input " + quote(input.name), why_no_port(value)});
    }
    for (std::size_t axis = 0; input.shape && axis < input.shape->size(); ++axis) {
      if ((*input.shape)[axis].size < 0) sizes_[(*input.shape)[axis].name] = (*shapes[i])[axis];
    }
  }
  if (file_.graph.outputs.empty()) refuse("it has no outputs");
  const Outputs outputs = run(scope, std::vector<bool>(file_.graph.outputs.size(), true));
  const bool is_whole_so_far = unsupported_.empty();
  for (std::size_t i = 0; i < outputs.size(); ++i) {
    const std::string& name = file_.graph.outputs[i];
    if (b_.output(name, *outputs[i]) || !is_whole_so_far) continue;
    unsupported_.push_back({"Output", "the output " + quote(name), why_no_port(*outputs[i])});
  }
  for (const auto& [doubt, count] : cut_off_) {
    b_.notes.insert(
        fmt::format("skipped {} more {}, as {}", count, count > 1 ? "nodes" : "node", doubt));
  }
  if (const Status status = b_.graph.check(); !status && !b_.graph.outputs.empty())
    throw Refusal(status);
  return {std::move(b_.graph), std::move(unsupported_), {b_.notes.begin(), b_.notes.end()}};
}

}  // namespace

Result<Imported> walk(const File& file, std::span<const std::optional<Shape>> shapes,
                      const Options& options) {
  const FloatMode mode;  // Rules and folding round numbers.
  Result<Imported> imported = guarded([&] { return Walk(file, options).model(shapes); });
  if (!imported) return imported.status().at(file.source->name());
  return imported;
}

Result<std::vector<std::optional<Shape>>> input_shapes(const File& file, const Dimensions& sizes) {
  std::vector<std::optional<Shape>> shapes;
  std::set<std::string> named;
  std::vector<std::string> missing;
  std::string remedy;
  for (const ModelInput& input : file.inputs) {
    std::optional<Shape>& shape = shapes.emplace_back();
    if (!input.shape) continue;
    shape.emplace();
    for (const auto& [size, symbol] : *input.shape) {
      const auto given = sizes.find(symbol);
      shape->push_back(size < 0 && given != sizes.end() ? given->second : size);
      if (size >= 0 || given != sizes.end() || !named.insert(symbol).second) continue;
      missing.push_back(fmt::format("{} of the input {}", quote(symbol), quote(input.name)));
      remedy += " --dim " + quote(symbol + "=SIZE");
    }
  }
  if (missing.empty()) return shapes;
  return bad_input("{}: no size is known for the symbolic dimension {}; add{}", file.source->name(),
                   join(missing, ", nor for "), remedy);
}

}  // namespace hone::internal::importer
