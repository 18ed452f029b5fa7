#include "kernels/onnx/graph.hpp"

#include <onnx/onnx_pb.h>

#include <algorithm>
#include <cstring>

#include "kernels/core/text.hpp"

namespace hone::internal {
namespace {

bool is_onnx_domain(const std::string& domain) { return domain.empty() || domain == "ai.onnx"; }

template <typename Element, typename Field>
std::vector<double> elements_of(const onnx::TensorProto& tensor, const Field& field) {
  if (!tensor.has_raw_data()) return {field.begin(), field.end()};
  std::vector<double> values;
  const std::string& raw = tensor.raw_data();
  for (std::size_t at = 0; at + sizeof(Element) <= raw.size(); at += sizeof(Element)) {
    Element element{};
    std::memcpy(&element, &raw[at], sizeof(Element));
    values.push_back(static_cast<double>(element));
  }
  return values;
}

std::vector<double> values_of(const onnx::TensorProto& tensor) {
  switch (tensor.data_type()) {
    case onnx::TensorProto::FLOAT:
      return elements_of<float>(tensor, tensor.float_data());
    case onnx::TensorProto::DOUBLE:
      return elements_of<double>(tensor, tensor.double_data());
    case onnx::TensorProto::INT32:
      return elements_of<std::int32_t>(tensor, tensor.int32_data());
    case onnx::TensorProto::INT64:
      return elements_of<std::int64_t>(tensor, tensor.int64_data());
    case onnx::TensorProto::BOOL:
      return elements_of<std::uint8_t>(tensor, tensor.int32_data());
    case onnx::TensorProto::FLOAT16: {
      std::vector<double> values = elements_of<std::uint16_t>(tensor, tensor.int32_data());
      for (double& value : values) value = from_half(static_cast<std::uint16_t>(Index(value)));
      return values;
    }
    default:
      return {};
  }
}

NodeTensor tensor_of(const onnx::TensorProto& proto, Index max_values = kSmallConstant) {
  NodeTensor tensor{.name = proto.name(),
                    .type = proto.data_type(),
                    .shape = Shape(proto.dims().begin(), proto.dims().end()),
                    .origin = NodeTensor::Origin::constant};
  const Shape& shape = *tensor.shape;
  if (std::ranges::any_of(shape, [](Index size) { return size < 0; })) return tensor;
  const Index count = std::ranges::count(shape, 0) > 0 ? 0 : element_count(shape);
  if (count > max_values) return tensor;
  // Data that is stored outside the model, or cut short, is simply not known.
  if (std::vector<double> values = values_of(proto); std::ssize(values) == count) {
    tensor.values = std::move(values);
  }
  return tensor;
}

NodeAttribute attribute_of(const onnx::AttributeProto& proto) {
  using enum NodeAttribute::Kind;
  switch (proto.type()) {
    case onnx::AttributeProto::INT:
      return {.kind = integer, .integers = {proto.i()}};
    case onnx::AttributeProto::INTS:
      return {.kind = integers, .integers = {proto.ints().begin(), proto.ints().end()}};
    case onnx::AttributeProto::FLOAT:
      return {.kind = real, .reals = {proto.f()}};
    case onnx::AttributeProto::FLOATS:
      return {.kind = reals, .reals = {proto.floats().begin(), proto.floats().end()}};
    case onnx::AttributeProto::STRING:
      return {.kind = text, .text = proto.s()};
    case onnx::AttributeProto::TENSOR:
      return {.kind = tensor, .tensor = tensor_of(proto.t())};
    default:
      return {};
  }
}

// A node's type is shown without quotes, unless it is no plain name.
std::string shown(const std::string& type) {
  const std::string quoted = quote(type);
  return quoted == "'" + type + "'" && !type.empty() ? type : quoted;
}

Node node_of(const onnx::NodeProto& proto, Index opset) {
  Node node{.type = shown(is_onnx_domain(proto.domain()) ? proto.op_type()
                                                         : proto.domain() + "." + proto.op_type()),
            .opset = opset,
            .outputs = {proto.output().begin(), proto.output().end()}};
  node.place = proto.name().empty() && !node.outputs.empty()
                   ? fmt::format("the {} that gives {}", node.type, quote(node.outputs[0]))
                   : fmt::format("{} {}", node.type, quote(proto.name()));
  for (const std::string& name : proto.input()) node.inputs.push_back({.name = name});
  for (const auto& each : proto.attribute()) node.attributes[each.name()] = attribute_of(each);
  return node;
}

Graph::Declared declared_of(const onnx::ValueInfoProto& value) {
  const auto& type = value.type().tensor_type();
  Graph::Declared declared{.type = type.elem_type()};
  if (!type.has_shape()) return declared;
  declared.dimensions.emplace();
  for (const auto& each : type.shape().dim()) {
    declared.dimensions->push_back(
        {each.has_dim_value() ? each.dim_value() : -1, each.dim_param()});
  }
  return declared;
}

// Protobuf bounds the depth of subgraphs.
void count_readers(const onnx::GraphProto& graph, std::map<std::string, Index>& readers) {
  for (const auto& output : graph.output()) ++readers[output.name()];
  for (const onnx::NodeProto& node : graph.node()) {
    for (const std::string& name : node.input()) ++readers[name];
    for (const onnx::AttributeProto& attribute : node.attribute()) {
      if (attribute.has_g()) count_readers(attribute.g(), readers);
    }
  }
}

}  // namespace

Result<Graph> parse_graph(const std::string& bytes, Index max_values) {
  if (bytes.starts_with("version https://git-lfs")) {
    return bad_input("it is a Git LFS pointer, not the model; run 'git lfs pull'");
  }
  onnx::ModelProto model;
  if (!model.ParseFromString(bytes) || !model.has_graph()) {
    return bad_input("it is not an ONNX model, or it is cut short or damaged");
  }
  Index opset = model.ir_version() < 3 ? 1 : 0;
  for (const auto& each : model.opset_import()) {
    if (is_onnx_domain(each.domain())) opset = each.version();
  }
  if (opset < 1) return bad_input("it names no ONNX opset, so it is cut short or damaged");

  const onnx::GraphProto& proto = model.graph();
  Graph graph;
  for (const auto& each : proto.initializer())
    graph.initializers[each.name()] = tensor_of(each, max_values);
  for (const auto& each : proto.sparse_initializer()) {
    graph.initializers[each.values().name()] = {
        .name = each.values().name(),
        .type = each.values().data_type(),
        .shape = Shape(each.dims().begin(), each.dims().end()),
        .origin = NodeTensor::Origin::constant};
  }
  for (const auto* values : {&proto.value_info(), &proto.output(), &proto.input()}) {
    for (const auto& each : *values) {
      Graph::Declared declared = declared_of(each);
      Graph::Declared& known = graph.declared[each.name()];
      if (declared.dimensions || !known.dimensions) known = std::move(declared);
    }
  }
  for (const auto& each : proto.input()) {
    if (!graph.initializers.contains(each.name())) graph.inputs.push_back(each.name());
  }
  for (const onnx::NodeProto& node : proto.node()) graph.nodes.push_back(node_of(node, opset));
  count_readers(proto, graph.readers);
  return graph;
}

Result<NodeTensor> parse_tensor(const std::string& bytes, Index max_values) {
  onnx::TensorProto proto;
  if (!proto.ParseFromString(bytes)) return bad_input("it is not an ONNX tensor");
  return tensor_of(proto, max_values);
}

}  // namespace hone::internal
