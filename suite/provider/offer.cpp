// The numbers of fields are those of onnx.proto.
#include "suite/provider/offer.hpp"

#include <algorithm>
#include <set>

namespace hone::internal::provider {
namespace {

// Rules read some constants, such as a scale for each channel, but none as large as this.
constexpr std::size_t kMostBytesInSketch = 1 << 16;

std::string varint(std::uint64_t value) {
  std::string bytes;
  for (; value >= 0x80; value >>= 7) bytes += static_cast<char>(value | 0x80);
  return bytes + static_cast<char>(value);
}

std::string number_field(int number, Index value) { return varint(number << 3) + varint(value); }
std::string field_start(int number, std::size_t size) {
  return varint(number << 3 | 2) + varint(size);
}
std::string field(int number, std::string_view bytes) {
  return field_start(number, bytes.size()).append(bytes);
}

std::string_view as_text(std::span<const std::byte> bytes) {
  return {reinterpret_cast<const char*>(bytes.data()), bytes.size()};
}

// A TensorProto up to its data, which is to follow.
std::string tensor_start(const std::string& name, const TensorView& tensor, bool has_data) {
  std::string message = field(8, name) + number_field(2, static_cast<Index>(tensor.type));
  for (const Index size : tensor.shape) message += number_field(1, size);
  return has_data ? message + field_start(9, tensor.bytes.size()) : message;
}

std::string attribute_bytes(const OrtOpAttr* attribute, OrtOpAttrType type) {
  std::size_t size = 0;
  ort->ReleaseStatus(ort->ReadOpAttr(attribute, type, nullptr, 0, &size));  // Only gives the size.
  std::string bytes(size, 0);
  if (size > 0) check(ort->ReadOpAttr(attribute, type, bytes.data(), size, &size));
  return bytes;
}

// It refuses the kinds that no rule takes.
std::string attribute_message(const OrtOpAttr* attribute) {
  const auto type = ask<OrtOpAttrType>(ort->OpAttr_GetType, attribute);
  std::string message = field(1, ask<const char*>(ort->OpAttr_GetName, attribute));
  if (type == ORT_OP_ATTR_TENSOR) {
    const Owned<OrtValue> value(ask<OrtValue*>(ort->OpAttr_GetTensorAttributeAsOrtValue, attribute),
                                ort->ReleaseValue);
    const TensorView tensor = TensorView::of(value.get());
    if (stored_bytes(tensor.type) == 0) refuse("an attribute is {}", name_of(tensor.type));
    return message + number_field(20, 4) +
           field(5, tensor_start("", tensor, true).append(as_text(tensor.bytes)));
  }
  if (type < ORT_OP_ATTR_INT || type > ORT_OP_ATTR_STRING) refuse("an attribute has no rule");
  const std::string bytes = attribute_bytes(attribute, type);
  if (type == ORT_OP_ATTR_STRING) return message + number_field(20, 3) + field(4, bytes);
  if (type == ORT_OP_ATTR_FLOATS) return message + number_field(20, 6) + field(7, bytes);
  if (type == ORT_OP_ATTR_FLOAT) return message + number_field(20, 1) + varint(2 << 3 | 5) + bytes;
  for (const auto value : decode_numbers(std::as_bytes(std::span(bytes)), Type::i64)) {
    message += number_field(type == ORT_OP_ATTR_INT ? 3 : 8, importer::to_index(value));
  }
  return message + number_field(20, type == ORT_OP_ATTR_INT ? 2 : 7);
}

std::string port_message(const std::string& name, const OfferedTensor& tensor, bool has_shape) {
  std::string type = number_field(1, static_cast<Index>(tensor.type));
  if (has_shape && tensor.shape) {
    std::string axes;
    for (const auto& [size, symbol] : *tensor.shape) {
      axes += field(1, size >= 0 ? number_field(1, size) : symbol.empty() ? "" : field(2, symbol));
    }
    type += field(2, axes);
  }
  return field(1, name) + field(2, field(1, type));
}

void read_type(const OrtValueInfo* info, OfferedTensor& tensor) {
  const auto* type = ask<const OrtTypeInfo*>(ort->GetValueInfoTypeInfo, info);
  if (type == nullptr || ask<ONNXType>(ort->GetOnnxTypeFromTypeInfo, type) != ONNX_TYPE_TENSOR)
    return;
  const auto* facts = ask<const OrtTensorTypeAndShapeInfo*>(ort->CastTypeInfoToTensorInfo, type);
  tensor.type = static_cast<Type>(ask<ONNXTensorElementDataType>(ort->GetTensorElementType, facts));
  if (!ort->TensorTypeAndShape_HasShape(facts)) return;
  const Shape sizes = ask_all<Index>(ort->GetDimensionsCount, ort->GetDimensions, facts);
  const auto names =
      ask_all<const char*>(ort->GetDimensionsCount, ort->GetSymbolicDimensions, facts);
  tensor.shape.emplace();
  for (std::size_t i = 0; i < sizes.size(); ++i) tensor.shape->push_back({sizes[i], names[i]});
}

// Those of `names` that are in `first`, in its order, and then the rest.
Names in_order_of(const Names& first, std::set<std::string> names) {
  Names ordered;
  for (const std::string& name : first) {
    if (names.erase(name) > 0) ordered.push_back(name);
  }
  ordered.insert(ordered.end(), names.begin(), names.end());
  return ordered;
}

}  // namespace

Offer::Offer(const OrtGraph* graph)
    : is_subgraph(ask<const OrtNode*>(ort->Graph_GetParentNode, graph) != nullptr),
      path(ask<const char*>(ort->Graph_GetModelPath, graph)) {
  // Before version 4, an initializer had to be an input too.
  versions_ = number_field(1, std::max<Index>(4, ask<Index>(ort->Graph_GetOnnxIRVersion, graph)));
  std::vector<const char*> domains(ask<std::size_t>(ort->Graph_GetNumOperatorSets, graph));
  std::vector<Index> opsets(domains.size());
  check(ort->Graph_GetOperatorSets(graph, domains.data(), opsets.data(), domains.size()));
  for (std::size_t i = 0; i < domains.size(); ++i) {
    versions_ += field(8, field(1, domains[i]) + number_field(2, opsets[i]));
  }
  using Info = const OrtValueInfo*;
  for (const Info info : ask_all<Info>(ort->Graph_GetNumInputs, ort->Graph_GetInputs, graph)) {
    inputs.push_back(add_tensor(info));
  }
  for (const Info info : ask_all<Info>(ort->Graph_GetNumOutputs, ort->Graph_GetOutputs, graph)) {
    outputs.push_back(add_tensor(info));
    tensors[outputs.back()].is_output = true;
  }
  for (const OrtNode* node :
       ask_all<const OrtNode*>(ort->Graph_GetNumNodes, ort->Graph_GetNodes, graph)) {
    add_node(node);
  }
}

std::string Offer::add_tensor(const OrtValueInfo* info) {
  if (info == nullptr) return "";
  std::string name = ask<const char*>(ort->GetValueInfoName, info);
  if (name.empty() || tensors.contains(name)) return name;
  OfferedTensor& tensor = tensors[name];
  tensor.is_constant = ask<bool>(ort->ValueInfo_IsConstantInitializer, info);
  // What ONNX Runtime can't tell stays unknown, which keeps the tensor from hone.
  std::ignore = importer::guarded([&] {
    read_type(info, tensor);
    if (!tensor.is_constant || stored_bytes(tensor.type) == 0) return false;
    const auto* value = ask<const OrtValue*>(ort->ValueInfo_GetInitializerValue, info);
    if (value != nullptr) tensor.data = TensorView::of(value);
    return true;
  });
  return name;
}

void Offer::add_node(const OrtNode* handle) {
  using Info = const OrtValueInfo*;
  OfferedNode node{handle, ask<std::size_t>(ort->Node_GetId, handle),
                   ask<const char*>(ort->Node_GetOperatorType, handle),
                   ask<const char*>(ort->Node_GetDomain, handle)};
  for (const auto& list :
       {ask_all<Info>(ort->Node_GetNumInputs, ort->Node_GetInputs, handle),
        ask_all<Info>(ort->Node_GetNumImplicitInputs, ort->Node_GetImplicitInputs, handle)}) {
    for (const Info info : list) node.inputs.push_back(add_tensor(info));
  }
  for (const Info info : ask_all<Info>(ort->Node_GetNumOutputs, ort->Node_GetOutputs, handle)) {
    node.outputs.push_back(add_tensor(info));
  }
  const char* owner = ask<const char*>(ort->Node_GetEpName, handle);
  node.is_closed = (owner != nullptr && *owner != 0) || !importer::guarded([&] {
                     for (const OrtOpAttr* each : ask_all<const OrtOpAttr*>(
                              ort->Node_GetNumAttributes, ort->Node_GetAttributes, handle)) {
                       node.attributes += field(5, attribute_message(each));
                     }
                     return true;
                   });
  // hone would compute float64 and large integers with fewer bits. A Slice's bounds only saturate.
  for (std::size_t i = 0; i < node.inputs.size(); ++i) {
    if (node.inputs[i].empty()) continue;
    OfferedTensor& tensor = tensors[node.inputs[i]];
    tensor.readers.push_back(nodes.size());
    const bool is_bound = node.type == "Slice" && i > 0;
    node.is_closed |= tensor.type == Type::f64 || (tensor.is_constant && !tensor.data) ||
                      (tensor.data && !is_bound && tensor.data->has_large_integers());
  }
  for (const std::string& name : node.outputs) {
    if (name.empty()) continue;
    tensors[name].writer = nodes.size();
    node.is_closed |= tensors[name].type == Type::f64;
  }
  nodes.push_back(std::move(node));
}

Region Offer::region_of(NodeList members) const {
  const auto is_member = [&](std::size_t node) {
    return std::ranges::binary_search(members, node);
  };
  std::set<std::string> read;
  std::set<std::string> written;
  std::set<std::string> constants;
  for (const std::size_t member : members) {
    for (const std::string& name : nodes[member].inputs) {
      if (name.empty()) continue;
      const OfferedTensor& tensor = tensors.at(name);
      if (tensor.writer && is_member(*tensor.writer)) continue;
      (tensor.is_constant ? constants : read).insert(name);
    }
    for (const std::string& name : nodes[member].outputs) {
      if (name.empty()) continue;
      const OfferedTensor& tensor = tensors.at(name);
      if (tensor.is_output || !std::ranges::all_of(tensor.readers, is_member)) written.insert(name);
    }
  }
  return {std::move(members),
          in_order_of(inputs, std::move(read)),
          in_order_of(outputs, std::move(written)),
          {constants.begin(), constants.end()}};
}

SharedBytes Offer::model_of(const Region& region, bool is_sketch) const {
  std::string graph = field(2, "part");
  NodeList members = region.nodes;
  std::ranges::sort(members, {}, [&](std::size_t member) { return nodes[member].id; });
  for (const std::size_t member : members) {
    const OfferedNode& node = nodes[member];
    std::string message =
        field(3, std::to_string(member)) + field(4, node.type) +
        (node.is_closed ? field(7, "closed") : field(7, node.domain) + node.attributes);
    for (const std::string& name : node.inputs) message += field(1, name);
    for (const std::string& name : node.outputs) message += field(2, name);
    graph += field(1, message);
  }
  // ONNX Runtime checks the shapes of the model's inputs. Any other may be stale.
  for (const std::string& name : region.inputs) {
    const OfferedTensor& tensor = tensors.at(name);
    graph += field(11, port_message(name, tensor, !is_sketch && !is_subgraph && !tensor.writer));
  }
  for (const std::string& name : region.outputs) {
    graph += field(12, port_message(name, tensors.at(name), false));
  }

  // The weights are copied once, to their places.
  std::vector<std::pair<std::string, std::string_view>> weights;
  std::size_t size = graph.size();
  for (const std::string& name : region.constants) {
    const TensorView tensor = tensors.at(name).data.value_or(TensorView{});
    const bool has_data = !is_sketch || tensor.bytes.size() <= kMostBytesInSketch;
    const std::string_view data = has_data ? as_text(tensor.bytes) : "";
    const std::string start = tensor_start(name, tensor, has_data);
    weights.emplace_back(field_start(5, start.size() + data.size()) + start, data);
    size += weights.back().first.size() + data.size();
  }
  const auto model = std::make_shared<std::string>(versions_ + field_start(7, size));
  model->reserve(model->size() + size);
  *model += graph;
  for (const auto& [start, data] : weights) model->append(start).append(data);
  return {std::as_bytes(std::span(*model)), model};
}

}  // namespace hone::internal::provider
