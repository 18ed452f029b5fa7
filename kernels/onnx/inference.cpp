#include "kernels/onnx/inference.hpp"

#include <onnx/defs/schema.h>
#include <onnx/shape_inference/implementation.h>

#include <algorithm>
#include <deque>

#include "kernels/onnx/evaluate.hpp"
#include "kernels/onnx/graph.hpp"

namespace hone::internal {
namespace {

constexpr Index kNewestOpset = 17;

// From opset 18, Pad may list only some axes.
void pad_every_axis(Node& node) {
  if (!node.has_input(0) || !node.inputs[1].values || !node.inputs[3].values) return;
  const std::vector<double>& axes = *node.inputs[3].values;
  const std::vector<double>& pads = *node.inputs[1].values;
  const Index rank = std::ssize(node.shape(0));
  std::vector<double> all(2 * rank);
  for (std::size_t i = 0; i < axes.size(); ++i) {
    const std::optional<Index> axis = place_in(rank, to_index(axes[i]));
    if (!axis || pads.size() != 2 * axes.size()) return;
    all[*axis] = pads[i];
    all[rank + *axis] = pads[axes.size() + i];
  }
  node.inputs[1] = {"pads", kOnnxInt64, Shape{2 * rank}, all};
  node.inputs.resize(2);
}

// Takes out what later opsets added, where it has no bearing on the shape.
void restate_in_newest_opset(Node& node) {
  node.opset = kNewestOpset;
  node.attributes.erase("antialias");
  node.attributes.erase("saturate");
  if (node.text("keep_aspect_ratio_policy", "stretch") == "stretch") {
    node.attributes.erase("keep_aspect_ratio_policy");
  }
  if (std::ranges::all_of(node.integers("dilations"), [](Index each) { return each == 1; })) {
    node.attributes.erase("dilations");
  }
  if (node.type == "AveragePool" && node.has("dilations")) {  // MaxPool has long had them.
    node.type = "MaxPool";
    node.attributes.erase("count_include_pad");
  }
  if (node.type == "Pad" && node.has_input(3)) pad_every_axis(node);
  if (node.type == "Split") node.attributes.erase("num_outputs");  // An uneven split then fails.
  if (node.type.starts_with("Reduce") && node.type != "ReduceSum") {
    if (node.has_input(1) && node.inputs[1].values && !node.inputs[1].values->empty()) {
      NodeAttribute& axes = node.attributes["axes"] = {NodeAttribute::Kind::integers};
      for (const double axis : *node.inputs[1].values) axes.integers.push_back(to_index(axis));
      node.inputs.pop_back();
    }
    if (node.has("axes") || node.integer("noop_with_empty_axes", 0) == 0) {
      node.attributes.erase("noop_with_empty_axes");
    }
  }
}

// Runtimes, and opsets from 22, drop a last window that would start in the padding.
void drop_empty_windows(const Node& node, Shape& output) {
  if (node.integer("ceil_mode", 0) == 0 || output.size() != node.shape(0).size()) return;
  const Shape strides = node.integers("strides", Shape(output.size(), 1));
  const Shape pads = node.integers("pads", Shape(output.size()));
  for (std::size_t i = 2; i < output.size(); ++i) {
    const double start = static_cast<double>(output[i] - 1) * strides.at(i - 2);
    if (start >= static_cast<double>(node.shape(0)[i]) + pads.at(i - 2)) --output[i];
  }
}

void fill(onnx::TensorProto& proto, const NodeTensor& tensor) {
  proto.set_data_type(tensor.type);
  for (const Index size : *tensor.shape) proto.add_dims(size);
  for (const double value : tensor.values.value_or(std::vector<double>{})) {
    if (tensor.type == kOnnxFloat) proto.add_float_data(static_cast<float>(value));
    if (tensor.type == kOnnxInt32) proto.add_int32_data(static_cast<int>(to_index(value)));
    if (tensor.type == kOnnxInt64) proto.add_int64_data(to_index(value));
  }
}

void fill(onnx::AttributeProto& proto, const NodeAttribute& attribute) {
  using enum NodeAttribute::Kind;
  if (attribute.kind == integer) {
    proto.set_type(onnx::AttributeProto::INT);
    proto.set_i(attribute.integers[0]);
  } else if (attribute.kind == integers) {
    proto.set_type(onnx::AttributeProto::INTS);
    for (const Index each : attribute.integers) proto.add_ints(each);
  } else if (attribute.kind == real) {
    proto.set_type(onnx::AttributeProto::FLOAT);
    proto.set_f(attribute.reals[0]);
  } else if (attribute.kind == reals) {
    proto.set_type(onnx::AttributeProto::FLOATS);
    for (const float each : attribute.reals) proto.add_floats(each);
  } else if (attribute.kind == text) {
    proto.set_type(onnx::AttributeProto::STRING);
    proto.set_s(attribute.text);
  } else if (attribute.kind == tensor) {
    proto.set_type(onnx::AttributeProto::TENSOR);
    fill(*proto.mutable_t(), attribute.tensor);
  }
}

NodeTensor output_of(const onnx::TypeProto& proto) {
  const auto& type = proto.tensor_type();
  NodeTensor tensor{.type = type.elem_type()};
  if (!type.has_shape()) return tensor;
  Shape shape;
  for (const auto& dimension : type.shape().dim()) {
    if (!dimension.has_dim_value() || dimension.dim_value() < 0) return tensor;
    shape.push_back(dimension.dim_value());
  }
  tensor.shape = std::move(shape);
  return tensor;
}

std::vector<NodeTensor> ask_libonnx(const Node& node, const onnx::OpSchema& schema) {
  onnx::NodeProto proto;
  proto.set_op_type(node.type);
  std::deque<onnx::TypeProto> types;
  std::deque<onnx::TensorProto> constants;
  std::unordered_map<std::string, onnx::TypeProto*> types_by_name;
  std::unordered_map<std::string, const onnx::TensorProto*> constants_by_name;
  for (const NodeTensor& input : node.inputs) {
    proto.add_input(input.name);
    if (input.name.empty()) continue;
    auto* type = (types_by_name[input.name] = &types.emplace_back())->mutable_tensor_type();
    type->set_elem_type(input.type);
    auto* shape = type->mutable_shape();
    for (const Index size : *input.shape) shape->add_dim()->set_dim_value(size);
    if (input.values &&
        (input.type == kOnnxFloat || input.type == kOnnxInt32 || input.type == kOnnxInt64)) {
      fill(constants.emplace_back(), input);
      constants_by_name[input.name] = &constants.back();
    }
  }
  for (const std::string& name : node.outputs) proto.add_output(name);
  for (const auto& [name, attribute] : node.attributes) {
    onnx::AttributeProto& added = *proto.add_attribute();
    added.set_name(name);
    fill(added, attribute);
  }
  schema.Verify(proto);
  onnx::shape_inference::InferenceContextImpl context(proto, types_by_name, constants_by_name, {});
  schema.GetTypeAndShapeInferenceFunction()(context);
  std::vector<NodeTensor> outputs;
  outputs.reserve(node.outputs.size());
  for (std::size_t i = 0; i < node.outputs.size(); ++i) {
    outputs.push_back(output_of(*context.getOutputType(i)));
  }
  if (outputs[0].shape) drop_empty_windows(node, *outputs[0].shape);
  return outputs;
}

// libonnx takes the wrong default for `onesided`, and miscounts the frames when it is set.
std::vector<NodeTensor> spectrogram(Node node, const onnx::OpSchema& schema) {
  const bool is_one_sided = node.integer("onesided", 1) != 0;
  node.attributes.erase("onesided");
  std::vector<NodeTensor> outputs = ask_libonnx(node, schema);
  std::optional<Shape>& shape = outputs[0].shape;
  if (shape && is_one_sided) shape->at(2) = shape->at(2) / 2 + 1;
  return outputs;
}

}  // namespace

Result<std::vector<NodeTensor>> infer_outputs(Node node) {
  // libonnx has no rule for these, at least in some opsets.
  if (node.has_input(0) &&
      node.is_one_of({"Gelu", "Mish", "Swish", "GroupNormalization", "RMSNormalization",
                      "MeanVarianceNormalization", "BatchNormalization"})) {
    return std::vector{NodeTensor{.type = node.inputs[0].type, .shape = node.shape(0)}};
  }
  // Given only the length of a shape, libonnx would make that many dimensions.
  const std::size_t sizes = node.type == "ConstantOfShape" ? 0 : 1;
  if (node.is_one_of({"ConstantOfShape", "Expand", "Reshape"}) && node.has_input(sizes) &&
      !node.inputs[sizes].values) {
    return std::vector<NodeTensor>(1);
  }
  // libonnx gives these no shape.
  if (node.is_one_of({"GreaterOrEqual", "LessOrEqual"})) node.type = "Less";
  const Index opset = node.opset;
  if (opset > kNewestOpset) restate_in_newest_opset(node);
  const onnx::OpSchema* schema =
      onnx::OpSchemaRegistry::Schema(node.type, static_cast<int>(node.opset), "");
  if (schema == nullptr) return failure("libonnx has no rule for it");
  try {
    return node.type == "STFT" ? spectrogram(node, *schema) : ask_libonnx(node, *schema);
  } catch (const std::exception&) {
    return failure("libonnx has no rule for it as it stands in opset {}", opset);
  }
}

}  // namespace hone::internal
