// count_peers acl|xnnpack f32|i8 SIDE CHANNELS OUTPUTS KERNEL STRIDE PAD GROUPS CLAMPS
//
// Runs a square convolution in NHWC on one thread, for counter.c. Each library picks its own
// method, and Compute Library may use Winograd. Bytes are signed with a scale for each output,
// which is the form that both are best at.
#include <arm_compute/runtime/NEON/NEScheduler.h>
#include <arm_compute/runtime/NEON/functions/NEConvolutionLayer.h>
#include <arm_compute/runtime/NEON/functions/NEDepthwiseConvolutionLayer.h>
#include <arm_compute/runtime/Tensor.h>
#include <xnnpack.h>

#include <cmath>
#include <cstring>
#include <stdexcept>
#include <string>
#include <vector>

#include "suite/peers/arm/counted.hpp"

namespace hone::internal::peers {
namespace {

constexpr float kWeightScale = 0.01F;

struct Layer {
  bool is_float;
  unsigned side, channels, outputs, kernel, stride, pad, groups, clamps;

  unsigned output_side() const { return (side + 2 * pad - kernel) / stride + 1; }
};

void count_acl(const Layer& l) {
  namespace acl = arm_compute;
  using Type = acl::DataType;
  acl::NEScheduler::get().set_num_threads(1);
  acl::Tensor input, weights, bias, output;
  const auto describe = [&](acl::Tensor& tensor, const acl::TensorShape& shape, Type type,
                            const acl::QuantizationInfo& scales) {
    acl::TensorInfo info(shape, 1, l.is_float ? Type::F32 : type, acl::DataLayout::NHWC);
    if (!l.is_float) info.set_quantization_info(scales);
    tensor.allocator()->init(info);
  };
  describe(input, {l.channels, l.side, l.side}, Type::QASYMM8_SIGNED, {1, 3});
  describe(weights, {l.channels, l.kernel, l.kernel, l.groups > 1 ? 1 : l.outputs},
           Type::QSYMM8_PER_CHANNEL, std::vector<float>(l.outputs, kWeightScale));
  describe(bias, {l.outputs}, Type::S32, {});
  describe(output, {l.outputs, l.output_side(), l.output_side()}, Type::QASYMM8_SIGNED, {1, 3});

  const acl::PadStrideInfo window(l.stride, l.stride, l.pad, l.pad);
  const auto relu = acl::ActivationLayerInfo::ActivationFunction::RELU;
  const auto act = l.clamps != 0 ? acl::ActivationLayerInfo(relu) : acl::ActivationLayerInfo();
  acl::NEConvolutionLayer dense;
  acl::NEDepthwiseConvolutionLayer depthwise;
  if (l.groups > 1) {
    depthwise.configure(&input, &weights, &bias, &output, window, 1, act);
  } else {
    dense.configure(&input, &weights, &bias, &output, window, {}, {1, 1}, act, l.is_float);
  }
  for (acl::Tensor* tensor : {&input, &weights, &bias, &output}) {
    tensor->allocator()->allocate();
    std::memset(tensor->buffer(), 0, tensor->info()->total_size());
  }
  count_instructions([&] { l.groups > 1 ? depthwise.run() : dense.run(); });
}

void check(xnn_status status) {
  if (status != xnn_status_success) throw std::runtime_error("XNNPACK: " + std::to_string(status));
}

template <typename Element, typename Sum>
void count_xnnpack(const Layer& l, auto create, auto reshape, auto set_up) {
  check(xnn_initialize(nullptr));
  std::vector<Element> input(l.side * l.side * l.channels + XNN_EXTRA_BYTES);
  std::vector<Element> output(l.output_side() * l.output_side() * l.outputs);
  const std::vector<Element> weights(l.outputs * l.kernel * l.kernel * l.channels / l.groups);
  const std::vector<Sum> bias(l.outputs);
  const std::vector<float> scales(l.outputs, kWeightScale);
  xnn_operator_t op = nullptr;
  const auto create_with = [&](auto... rest) {
    check(create(l.pad, l.pad, l.pad, l.pad, l.kernel, l.kernel, l.stride, l.stride, 1, 1, l.groups,
                 l.channels / l.groups, l.outputs / l.groups, l.channels, l.outputs, rest..., 0,
                 nullptr, nullptr, &op));
  };
  if constexpr (std::is_same_v<Element, float>) {
    create_with(weights.data(), bias.data(), l.clamps != 0 ? 0 : -INFINITY, INFINITY);
  } else {
    create_with(3, 1.0F, scales.data(), weights.data(), bias.data(), 3, 1.0F, -128, 127);
  }
  std::size_t bytes = 0;
  std::size_t alignment = 0;
  check(reshape(op, 1, l.side, l.side, &bytes, &alignment, nullptr, nullptr, nullptr));
  void* const workspace = std::aligned_alloc(alignment, (bytes / alignment + 1) * alignment);
  check(set_up(op, workspace, input.data(), output.data()));
  count_instructions([&] { check(xnn_run_operator(op, nullptr)); });
}

}  // namespace
}  // namespace hone::internal::peers

int main(int count, char** words) {
  using namespace hone::internal::peers;
  if (count != 11) return 2;
  const auto at = [&](int i) { return static_cast<unsigned>(std::stoul(words[i])); };
  const Layer layer{
      words[2] == std::string("f32"), at(3), at(4), at(5), at(6), at(7), at(8), at(9), at(10)};
  if (words[1] == std::string("acl")) {
    count_acl(layer);
  } else if (layer.is_float) {
    count_xnnpack<float, float>(layer, xnn_create_convolution2d_nhwc_f32,
                                xnn_reshape_convolution2d_nhwc_f32,
                                xnn_setup_convolution2d_nhwc_f32);
  } else {
    count_xnnpack<std::int8_t, std::int32_t>(layer, xnn_create_convolution2d_nhwc_qs8_qc8w,
                                             xnn_reshape_convolution2d_nhwc_qs8_qc8w,
                                             xnn_setup_convolution2d_nhwc_qs8_qc8w);
  }
}
