#include "kernels/onnx/inference.hpp"

#include <onnx/defs/schema.h>
#include <onnx/shape_inference/implementation.h>
#include <sys/resource.h>
#include <sys/wait.h>
#include <unistd.h>

#include <algorithm>
#include <array>
#include <cerrno>
#include <cstring>
#include <deque>

namespace hone::internal::importer {
namespace {

constexpr Index kNewestOpset = 17;
constexpr rlim_t kMaxSeconds = 10;

// What the child tells its parent of one output.
struct Inferred {
  Type type = Type::unknown;
  Index rank = 0;
  std::array<Index, kMaxAxes> sizes{};
};

// Runtimes, and opsets from 22, drop a last window that would start in the padding.
void drop_empty_windows(const Node& node, Inferred& output) {
  if (!node.flag("ceil_mode") || output.rank != node[0].rank()) return;
  const Shape strides = node.integers("strides", Shape(output.rank, 1));
  const Shape pads = node.integers("pads", Shape(output.rank));
  for (Index i = 2; i < output.rank; ++i) {
    const double start = static_cast<double>(output.sizes[i] - 1) * strides.at(i - 2);
    if (start >= static_cast<double>(node[0].shape[i]) + pads.at(i - 2)) --output.sizes[i];
  }
}

void fill(onnx::TensorProto& proto, const Value& value) {
  proto.set_data_type(static_cast<int>(value.type));
  for (const Index size : value.shape) proto.add_dims(size);
  const Bytes bytes = encode_numbers(*value.numbers, *port_dtype(value.type));
  proto.set_raw_data(reinterpret_cast<const char*>(bytes.data()), bytes.size());
}

void fill(onnx::AttributeProto& proto, const StoredAttribute& attribute) {
  using enum StoredAttribute::Kind;
  const StoredAttribute::Kind kind = attribute.kind;
  if (kind < real || kind > integers) return;
  proto.set_type(static_cast<onnx::AttributeProto::AttributeType>(kind));
  if (kind == integer) proto.set_i(attribute.integers[0]);
  if (kind == real) proto.set_f(attribute.reals[0]);
  if (kind == text) proto.set_s(attribute.text);
  if (kind == integers)
    proto.mutable_ints()->Add(attribute.integers.begin(), attribute.integers.end());
  if (kind == reals) proto.mutable_floats()->Add(attribute.reals.begin(), attribute.reals.end());
}

Inferred inferred_from(const onnx::TypeProto& proto) {
  const auto& type = proto.tensor_type();
  if (!type.has_shape() || type.shape().dim_size() > kMaxAxes) return {};
  Inferred output{static_cast<Type>(type.elem_type())};
  for (const auto& dimension : type.shape().dim()) {
    if (!dimension.has_dim_value() || dimension.dim_value() < 0) return {};
    output.sizes[output.rank++] = dimension.dim_value();
  }
  return output;
}

// Whether an attribute is left out: later opsets added it and it has no bearing on the shape, or
// libonnx misreads it.
bool is_withheld(const Node& node, std::string_view name, const StoredAttribute& attribute) {
  return name == "antialias" || name == "saturate" || (name == "onesided" && node.type == "STFT") ||
         (name == "keep_aspect_ratio_policy" && attribute.text == "stretch");
}

std::vector<Inferred> ask_libonnx(const Node& node, const onnx::OpSchema& schema) {
  onnx::NodeProto proto;
  proto.set_op_type(std::string(node.type));
  std::deque<onnx::TypeProto> types;
  std::deque<onnx::TensorProto> constants;
  std::unordered_map<std::string, onnx::TypeProto*> types_by_name;
  std::unordered_map<std::string, const onnx::TensorProto*> constants_by_name;
  for (const std::optional<Value>& input : node.inputs) {
    const std::string name = input ? std::to_string(proto.input_size()) : "";
    proto.add_input(name);
    if (!input) continue;
    auto* type = (types_by_name[name] = &types.emplace_back())->mutable_tensor_type();
    type->set_elem_type(static_cast<int>(input->type));
    auto* shape = type->mutable_shape();
    for (const Index size : input->shape) shape->add_dim()->set_dim_value(size);
    if (input->numbers && port_dtype(input->type)) {
      fill(constants.emplace_back(), *input);
      constants_by_name[name] = &constants.back();
    }
  }
  for (std::size_t i = 0; i < node.outputs.size(); ++i) proto.add_output("output");
  for (const auto& [name, attribute] : node.attributes) {
    if (is_withheld(node, name, *attribute)) continue;
    onnx::AttributeProto& added = *proto.add_attribute();
    added.set_name(std::string(name));
    fill(added, *attribute);
  }
  schema.Verify(proto);
  onnx::shape_inference::InferenceContextImpl context(proto, types_by_name, constants_by_name, {});
  schema.GetTypeAndShapeInferenceFunction()(context);
  std::vector<Inferred> outputs;
  for (std::size_t i = 0; i < node.outputs.size(); ++i) {
    drop_empty_windows(node, outputs.emplace_back(inferred_from(*context.getOutputType(i))));
  }
  if (node.type == "STFT" && node.flag("onesided", true))
    outputs[0].sizes[2] = outputs[0].sizes[2] / 2 + 1;
  return outputs;
}

[[noreturn]] void answer(int pipe, const Node& node, const onnx::OpSchema& schema) {
  const rlimit none{0, 0};
  const rlimit seconds{kMaxSeconds, kMaxSeconds};
  setrlimit(RLIMIT_CORE, &none);
  setrlimit(RLIMIT_CPU, &seconds);
  std::vector<Inferred> outputs;
  try {
    outputs = ask_libonnx(node, schema);
  } catch (const std::exception&) {
    outputs.resize(node.outputs.size());
  }
  _exit(write(pipe, outputs.data(), outputs.size() * sizeof(Inferred)) < 0);
}

}  // namespace

Result<Values> infer_outputs(const Node& node) {
  // Given only the length of a shape, libonnx would make that many dimensions.
  if (node.type == "ConstantOfShape" || node.type == "Expand" || node.type == "Reshape")
    return Values{};
  const onnx::OpSchema* schema = onnx::OpSchemaRegistry::Schema(
      std::string(node.type), static_cast<int>(std::min(node.opset, kNewestOpset)), "");
  if (schema == nullptr) return Values{};
  std::array<int, 2> ends{};
  const pid_t child = pipe(ends.data()) == 0 ? fork() : -1;
  if (child < 0) return failure("can't start a process for libonnx: {}", std::strerror(errno));
  if (child == 0) answer(ends[1], node, *schema);
  close(ends[1]);
  std::vector<Inferred> outputs(node.outputs.size());
  std::span<std::byte> rest = std::as_writable_bytes(std::span(outputs));
  for (ssize_t count = 0; (count = read(ends[0], rest.data(), rest.size())) > 0;)
    rest = rest.subspan(count);
  close(ends[0]);
  waitpid(child, nullptr, 0);
  if (!rest.empty())
    return bad_input("libonnx crashed or hung on it, so it is malformed; check its attributes");
  Values values;
  for (const auto& [type, rank, sizes] : outputs)
    values.push_back({type, {sizes.begin(), sizes.begin() + rank}});
  return values;
}

}  // namespace hone::internal::importer
