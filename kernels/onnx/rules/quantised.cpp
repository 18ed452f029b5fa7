// Quantised nodes. Each is its float form between dequantising and quantising, which the pass
// fuse_quantising then makes into integer steps.
#include <algorithm>

#include "kernels/onnx/node.hpp"

namespace hone::internal::importer {
namespace {

// Of a tensor, lined up with it.
struct Scaling {
  Value scale;
  std::optional<Value> zero_point;
};

Value dequantised(Builder& b, Value x, const Scaling& by, Type type = Type::f32) {
  // Small weights too must reach the pass as bytes.
  if (x.numbers && x.rank() >= 2 && x.elements() > 1 && stored_bytes(x.type) == 1)
    x = b.as_tensor(x);
  return b.pointwise("(x-z)*y", {x, by.scale, by.zero_point.value_or(scalar(x.type, 0))}, type);
}

Value quantised(Builder& b, const Value& x, const Scaling& by, Type type = Type::unknown) {
  if (type == Type::unknown) type = by.zero_point ? by.zero_point->type : Type::u8;
  if (type < Type::u8 || type > Type::i16) skip("its tensors are {}", name_of(type));
  const Index levels = Index{1} << (8 * stored_bytes(type));
  const Index lowest = type == Type::i8 || type == Type::i16 ? -levels / 2 : 0;
  const std::string bounds = fmt::format("{},{}", lowest, lowest + levels - 1);
  const Value zero_point = by.zero_point.value_or(scalar(type, 0));
  if (!x.is_constant)
    return b.pointwise("clip(round(x/y)+z," + bounds + ")", {x, by.scale, zero_point}, type);
  // Constants are computed in doubles, but the quotient's rounding to f32 decides ties.
  return b.pointwise("clip(round(x)+y," + bounds + ")",
                     {b.pointwise("x/y", {x, by.scale}, Type::f32), zero_point}, type);
}

// The inputs at `scale` and after it, for `x`. A list runs along `axis`. Without a scale it is one.
Scaling scaling_of(const Node& node, const Value& x, std::optional<std::size_t> scale,
                   std::size_t zero_point, Index axis = 0) {
  const auto lined_up = [&](const Value& given) {
    if (given.elements() == 1) return given.as({});
    return given.rank() == 1 ? given.along(x.axis(axis), x.rank()) : given;
  };
  Scaling by{scale ? lined_up(node[*scale]) : scalar(Type::f32, 1)};
  if (node.has_input(zero_point)) by.zero_point = lined_up(node[zero_point]);
  return by;
}

// The input at `place`, which its scale and its zero point follow.
Value real_input(Builder& b, const Node& node, std::size_t place, Index axis = 0) {
  return dequantised(b, node[place], scaling_of(node, node[place], place + 1, place + 2, axis));
}

Value byte_output(Builder& b, const Node& node, const Value& y, std::size_t scale, Type otherwise) {
  return quantised(b, y, scaling_of(node, y, scale, scale + 1),
                   node.has_input(scale + 1) ? Type::unknown : otherwise);
}

// The node, as one of another type on other inputs.
Value float_form(Builder& b, Node node, std::string_view type, const Values& inputs) {
  node.type = type;
  node.inputs.assign(inputs.begin(), inputs.end());
  return rules_by_type().at(type).translate(b, node)[0];
}

Values conversion(Builder& b, const Node& node) {
  const auto lined_up = [&](const Value& operand) {
    if (operand.elements() == 1) return operand.as({});
    const Index axis = node[0].axis(node.integer("axis", 1));
    const Index block = node.integer("block_size", 0);
    if (block <= 0) return operand.along(axis, node[0].rank());
    const Value blocks =
        b.generated(Type::i32, {node[0].shape[axis]}, [block](Index i) { return i / block; });
    return b.gather(operand.of_rank(node[0].rank(), node[0].rank()), blocks, axis);
  };
  Scaling by{lined_up(node[1])};
  if (node.has_input(2)) by.zero_point = lined_up(node[2]);
  const auto type = static_cast<Type>(node.integer("output_dtype", 0));
  if (!node.type.ends_with("DequantizeLinear")) return {quantised(b, node[0], by, type)};
  return {dequantised(b, node[0], by, type == Type::unknown ? node[1].type : type)};
}

// The bytes, the scale and the zero point. The range holds zero, and is all of a u8's.
Values dynamically_quantised(Builder& b, const Value& x) {
  const Value least = b.reduce(x, counting(0, x.rank()), "min").as({});
  const Value most = b.reduce(x, counting(0, x.rank()), "max").as({});
  const Value scale =
      b.pointwise("where(eq(max(y,0),min(x,0)),1,(max(y,0)-min(x,0))/255)", {least, most});
  const Value zero_point = b.pointwise("clip(round(-min(x,0)/y),0,255)", {least, scale}, Type::u8);
  return {quantised(b, x, {scale, zero_point}), scale, zero_point};
}

// A product of 32-bit integers, whose bias is in units of the product of the scales.
Values linear_product(Builder& b, const Node& node) {
  const bool is_gemm = node.type.ends_with("QGemm");
  const bool is_conv = node.type.find("Conv") != std::string_view::npos;
  const bool is_transposed = node.type.ends_with("Transpose");
  if (node.flag("channels_last")) skip("its channels are last");
  const Index columns = is_conv ? (is_transposed ? 1 : 0) : (node.flag("transB") ? 0 : -1);
  Values inputs{real_input(b, node, 0, is_conv ? 1 : -2), real_input(b, node, 3, columns)};
  if (const std::size_t bias = is_gemm ? 6 : 8; node.has_input(bias)) {
    const Value scales =
        b.pointwise("x*y", {node[4].as({node[4].elements()}), node[1].as({})}, Type::f32);
    inputs.push_back(
        b.pointwise("x*y", {node[bias], b.scaled(scales, node.real("alpha", 1))}, Type::f32));
  }
  const Value y = float_form(
      b, node, is_conv ? (is_transposed ? "ConvTranspose" : "Conv") : (is_gemm ? "Gemm" : "MatMul"),
      inputs);
  const std::size_t scale = is_gemm ? 7 : 6;
  return {node.has_input(scale) ? byte_output(b, node, y, scale, node[0].type) : y};
}

// The sums of the products of `a` and `weights`, each less its zero point.
Value integer_sums(Builder& b, const Node& node, const Value& a, const Scaling& a_by,
                   std::size_t zero_point) {
  const bool is_conv = node.type == "ConvInteger";
  const Scaling by = scaling_of(node, node[1], {}, zero_point, is_conv ? 0 : -1);
  return float_form(b, node, is_conv ? "Conv" : "MatMul",
                    {dequantised(b, a, a_by), dequantised(b, node[1], by)});
}

Values integer_product(Builder& b, const Node& node) {
  return {
      b.cast(integer_sums(b, node, node[0], scaling_of(node, node[0], {}, 2, -2), 3), Type::i32)};
}

// ONNX Runtime's fusions of MatMulInteger with what comes after it, and before it.
Values scaled_integer_product(Builder& b, const Node& node) {
  const bool quantises = node.type.ends_with("DynamicQuantizeMatMul");
  const Values a = quantises ? dynamically_quantised(b, node[0])
                             : Values{node[0], scaling_of(node, node[0], 2, 4, -2).scale};
  const Scaling a_by =
      quantises ? Scaling{scalar(Type::f32, 1), a[2]} : scaling_of(node, node[0], {}, 4, -2);
  const Value sums = integer_sums(b, node, a[0], a_by, quantises ? 3 : 5);
  const Value y =
      b.pointwise("x*y", {sums, b.pointwise("x*y", {node[quantises ? 2 : 3], a[1]})}, a[1].type);
  const std::size_t bias = quantises ? 4 : 6;
  return {node.has_input(bias) ? b.add(y, node[bias]) : y};
}

// com.microsoft.QLinearNAME is NAME, on inputs that come in threes.
Values linear_node(Builder& b, const Node& node) {
  const std::string_view type = node.type.substr(node.type.find("QLinear") + 7);
  const bool is_concat = type == "Concat";
  const bool is_last = node.flag("channels_last");
  Values inputs;
  const std::size_t end = is_concat ? node.inputs.size() : (type == "Add" || type == "Mul" ? 6 : 3);
  for (std::size_t place = is_concat ? 2 : 0; place < end; place += 3)
    inputs.push_back(real_input(b, node, place));
  const Index rank = inputs.empty() ? 0 : inputs[0].rank();
  if (is_last)
    inputs[0] =
        b.permute(inputs[0].of_rank(3, kMaxAxes), joined({{0, rank - 1}, counting(1, rank - 1)}));
  Node plain = node;
  plain.opset = node.integer("opset", 13);
  Value y = float_form(b, plain, type, inputs);
  y = byte_output(b, node, y, is_concat ? 0 : end, node[is_concat ? 2 : 0].type);
  return {is_last ? b.permute(y, joined({{0}, counting(2, rank), {1}})) : y};
}

}  // namespace

Rules quantised_rules() {
  return {
      {"QuantizeLinear DequantizeLinear com.microsoft.QuantizeLinear "
       "com.microsoft.DequantizeLinear",
       "axis block_size output_dtype precision saturate", conversion},
      {"DynamicQuantizeLinear", "",
       [](Builder& b, const Node& node) { return dynamically_quantised(b, node[0]); }},
      {"QLinearConv com.microsoft.QLinearConv com.microsoft.QLinearConvTranspose",
       "auto_pad dilations group kernel_shape pads strides channels_last output_padding "
       "output_shape",
       linear_product},
      {"QLinearMatMul com.microsoft.QGemm", "alpha transA transB", linear_product},
      {"ConvInteger MatMulInteger", "auto_pad dilations group kernel_shape pads strides",
       integer_product},
      {"com.microsoft.MatMulIntegerToFloat com.microsoft.DynamicQuantizeMatMul", "",
       scaled_integer_product},
      {"com.microsoft.QLinearAdd com.microsoft.QLinearMul com.microsoft.QLinearConcat "
       "com.microsoft.QLinearSigmoid com.microsoft.QLinearLeakyRelu com.microsoft.QLinearSoftmax "
       "com.microsoft.QLinearAveragePool com.microsoft.QLinearGlobalAveragePool",
       "alpha axis opset auto_pad ceil_mode channels_last count_include_pad kernel_shape pads "
       "strides",
       linear_node}};
}

}  // namespace hone::internal::importer
