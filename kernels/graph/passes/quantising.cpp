#include "kernels/graph/passes/quantising.hpp"

#include <algorithm>
#include <cmath>

#include "kernels/core/quantisation.hpp"
#include "kernels/geometry/convolution.hpp"
#include "kernels/graph/passes/rewriting.hpp"

namespace hone::internal {
namespace {

bool converts(const Step& step, const Operand& bytes, const Operand& reals,
              std::string_view formula) {
  const Problem& problem = step.problem;
  return is_step_of(step, "pointwise") && step.inputs.size() == 3 && is_byte(bytes.dtype) &&
         reals.dtype == DataType::f32 && problem.input(2).dtype == bytes.dtype &&
         problem.input().shape == problem.output().shape &&
         problem.attributes().text("expr") == formula;
}

// Where numbers for some channels lie in a tensor.
struct ChannelAxis {
  Index count = 1;
  Index step = 1;
  bool operator==(const ChannelAxis&) const = default;
};

// Of a scale or a zero point of the weights, after any permute. Nothing if it has several axes.
std::optional<ChannelAxis> axis_of(const Operand& operand, const Operand& weights,
                                   const Step* permute) {
  if (operand.elements() == 1) return ChannelAxis{};
  const auto place = std::ranges::find(operand.shape, operand.elements()) - operand.shape.begin();
  if (place == std::ssize(operand.shape)) return std::nullopt;
  const ChannelAxis axis{operand.elements(), weights.strides()[place]};
  if (permute == nullptr) return axis;
  const Operand& input = permute->problem.input();
  for (std::size_t i = 0; const Index from : permute->problem.attributes().list("order")) {
    const Index step = permute->problem.output().strides()[i++];
    if (ChannelAxis{input.shape[from], input.strides()[from]} == axis)
      return ChannelAxis{axis.count, step};
  }
  return std::nullopt;
}

// A u8 is an i8 with its top bit flipped, and so is its zero point.
Tensor as_signed(const Tensor& weights) {
  return Tensor::constant(DataType::i8, weights.elements, [weights]() -> Result<SharedBytes> {
    HONE_ASSIGN(const SharedBytes given, weights.load());
    Bytes bytes(given.bytes.begin(), given.bytes.end());
    for (std::byte& byte : bytes) byte ^= std::byte{0x80};
    return SharedBytes::of(std::move(bytes));
  });
}

}  // namespace

bool is_quantise(const Step& step) {
  const Operand& output = step.problem.output();
  return converts(
      step, output, step.problem.input(),
      output.dtype == DataType::u8 ? "clip(round(x/y)+z,0,255)" : "clip(round(x/y)+z,-128,127)");
}

bool is_dequantise(const Step& step) {
  return converts(step, step.problem.input(), step.problem.output(), "(x-z)*y");
}

std::vector<float> constant_values(const Tensor& tensor) {
  if (!tensor.is_constant()) return {};
  const Result<SharedBytes> loaded = tensor.load();
  return loaded ? decode(loaded->bytes, tensor.dtype) : std::vector<float>{};
}

TensorId add_constant(Graph& graph, DataType dtype, const std::vector<float>& values) {
  return graph.add(Tensor::constant(dtype, encode(values, dtype)));
}

std::optional<Affine> Affine::of(const Graph& graph, const Step& step) {
  const Tensor& zero = graph.tensors[step.inputs[2]];
  if (graph.tensors[step.inputs[1]].elements != 1 || zero.elements != 1) return std::nullopt;
  const std::vector<float> scale = constant_values(graph.tensors[step.inputs[1]]);
  if (scale.empty() || !std::isnormal(scale[0]) || scale[0] < 0) return std::nullopt;
  Affine affine{zero.dtype, scale[0], step.inputs[2]};
  if (const std::vector<float> value = constant_values(zero); !value.empty())
    affine.zero_point = value[0];
  return affine;
}

double Affine::real_of(double byte) const {
  return static_cast<float>((byte - zero_point.value_or(0)) * scale);
}

double Affine::byte_of(double real) const {
  const double steps = std::nearbyint(static_cast<float>(real) / scale) + zero_point.value_or(0);
  return std::isnan(steps)
             ? 0
             : std::clamp<double>(steps, lowest_byte(dtype), lowest_byte(dtype) + 255);
}

std::optional<IntegerStep> integer_product_of(Graph& graph, std::span<const Index> writers,
                                              const Step& step, const Dequantised& input) {
  const auto writer_of = [&](TensorId id) {
    return writers[id] >= 0 ? std::optional(graph.steps[writers[id]]) : std::nullopt;
  };
  std::optional<Step> source = writer_of(step.constants[kWeights]);
  std::optional<Step> permute;
  if (source && is_step_of(*source, "permute")) {
    permute = source;
    source = writer_of(permute->inputs[0]);
  }
  if (!source || !is_dequantise(*source) || !graph.tensors[source->inputs[0]].is_constant())
    return std::nullopt;

  // A deconv's groups share their scales, since its weights have no axis for all the outputs.
  const Convolution c = Convolution::of(step.problem);
  const ChannelAxis outputs{c.transposed ? c.group_outputs() : c.out_channels,
                            c.weight_index(0, 1, 0, 0)};
  const auto for_each_output = [&](std::size_t operand) {
    const std::optional<ChannelAxis> axis = axis_of(
        source->problem.input(operand), source->problem.input(), permute ? &*permute : nullptr);
    if (axis != ChannelAxis{} && axis != outputs) return std::vector<float>{};
    std::vector<float> values = constant_values(graph.tensors[source->inputs[operand]]);
    while (!values.empty() && std::ssize(values) < c.out_channels)
      values.push_back(values[values.size() - axis->count]);
    return values;
  };
  std::vector<float> scales = for_each_output(1);
  std::vector<float> zero_points = for_each_output(2);
  if (scales.empty() || zero_points.empty()) return std::nullopt;
  const bool is_unsigned = source->problem.input().dtype == DataType::u8;
  for (float& scale : scales) scale *= input.affine.scale;
  for (float& zero_point : zero_points) zero_point -= is_unsigned ? 128 : 0;
  const bool is_symmetric = std::ranges::count(zero_points, 0) == c.out_channels;
  const bool is_dynamic = !input.affine.zero_point;
  Result<Problem> problem = with_attributes(step.problem,
                                            {{"to", "f32"},
                                             {"asymmetric", is_symmetric ? "0" : "1"},
                                             {"dynamic", is_dynamic ? "1" : "0"}},
                                            input.affine.dtype);
  if (!problem) return std::nullopt;

  TensorId weights = source->inputs[0];
  if (is_unsigned) weights = graph.add(as_signed(graph.tensors[weights]));
  if (permute) weights = graph.add(*with_attributes(permute->problem, {}, DataType::i8), {weights});
  Step integer{*std::move(problem),
               {input.bytes},
               {weights, step.constants[kBias], add_constant(graph, DataType::f32, scales)},
               step.outputs,
               step.nodes};
  (is_dynamic ? integer.inputs : integer.constants).push_back(input.affine.zero_tensor);
  if (!is_symmetric) integer.constants.push_back(add_constant(graph, DataType::i8, zero_points));
  return IntegerStep{std::move(integer), step.constants[kBias] == kNoTensor &&
                                             std::ranges::count(scales, 1) == c.out_channels};
}

}  // namespace hone::internal
