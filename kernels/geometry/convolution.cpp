#include "kernels/geometry/convolution.hpp"

#include <cmath>

namespace hone::internal {
namespace {

struct Extent {
  std::string_view name;
  Index input;
  Index kernel;
  Index stride;
  Index dilation;
  Index pad_before;
  Index pad_after;
  Index output_pad;
};

// The limits keep every coordinate that a kernel computes within 32 bits.
Result<Index> output_size(const Extent& e, bool transposed) {
  const Index reach = (e.kernel - 1) * e.dilation + 1;
  const Index span = transposed ? (e.input - 1) * e.stride + reach + e.output_pad : e.input;
  if (std::max(span, reach) > kMaxElements ||
      span + std::abs(e.pad_before) + std::abs(e.pad_after) > kMaxElements) {
    return bad_input("the padded or dilated {} is past the limit of {}", e.name, kMaxElements);
  }
  const Index pads = e.pad_before + e.pad_after;
  if (!transposed) {
    if (reach <= span + pads) return (span + pads - reach) / e.stride + 1;
    return bad_input("the kernel spans {} in {}, more than the padded input's {}", reach, e.name,
                     span + pads);
  }
  if (e.output_pad >= std::max(e.stride, e.dilation)) {
    return bad_input("output_pad {} must be less than the larger of stride {} and dilation {}",
                     e.output_pad, e.stride, e.dilation);
  }
  if (pads < span) return span - pads;
  return bad_input("the pads take {} from an output {} of {}, leaving nothing", pads, e.name, span);
}

}  // namespace

Result<Convolution> Convolution::from(const Attributes& attributes, bool transposed) {
  const Shape& input = attributes.list("input");
  HONE_TRY(require_image(input));
  const bool has_weights = attributes.declares("out");
  Convolution c{.batch = input[0],
                .channels = input[1],
                .out_channels = has_weights ? attributes.integer("out") : 1,
                .groups = has_weights ? attributes.integer("groups") : 1,
                .input = {input[2], input[3]},
                .kernel = attributes.pair("kernel"),
                .stride = attributes.pair("stride"),
                .dilation = attributes.pair("dilation"),
                .pad = attributes.padding("pad"),
                .transposed = transposed,
                .activation = Activation::of(attributes)};
  if (c.channels % c.groups != 0 || c.out_channels % c.groups != 0) {
    return bad_input("groups {} must divide both the input's {} channels and out {}", c.groups,
                     c.channels, c.out_channels);
  }
  const Size2 extra = transposed ? attributes.pair("output_pad") : Size2{0, 0};
  HONE_ASSIGN(c.output.height,
              output_size({"height", c.input.height, c.kernel.height, c.stride.height,
                           c.dilation.height, c.pad.top, c.pad.bottom, extra.height},
                          transposed));
  HONE_ASSIGN(c.output.width, output_size({"width", c.input.width, c.kernel.width, c.stride.width,
                                           c.dilation.width, c.pad.left, c.pad.right, extra.width},
                                          transposed));
  if (element_count({c.group_channels(), c.kernel.height, c.kernel.width}) > kMaxElements) {
    return bad_input("kernel {}x{} over {} channels is past the limit of {} elements a tensor",
                     c.kernel.height, c.kernel.width, c.group_channels(), kMaxElements);
  }
  return c;
}

Convolution Convolution::of(const Problem& problem) {
  const Attributes& attributes = problem.attributes();
  if (problem.op().name == "gemm") {
    const Size2 row{1, attributes.integer("m")};
    return {.channels = attributes.integer("k"),
            .out_channels = attributes.integer("n"),
            .input = row,
            .output = row,
            .transposed = true,
            .layout = Layout::nhwc,
            .dtype = problem.dtype(),
            .activation = problem.activation()};
  }
  if (problem.op().name == "matmul") {
    const Index matrices = attributes.integer("batch");
    return {.batch = attributes.integer("m"),
            .channels = matrices * attributes.integer("k"),
            .out_channels = matrices * attributes.integer("n"),
            .groups = matrices,
            .transposed = attributes.integer("transposed") == 0,
            .layout = Layout::nhwc,
            .dtype = problem.dtype(),
            .activation = problem.activation(),
            .is_matmul = true};
  }
  Convolution convolution = *from(attributes, problem.op().name == "deconv");
  convolution.layout = problem.layout();
  convolution.dtype = problem.dtype();
  convolution.input_within = problem.input().within;
  convolution.output_within = problem.output().within;
  if (problem.inputs().size() > 1) convolution.residual_within = problem.input(1).within;
  return convolution;
}

Signature product_signature(Storage storage, Shape input, Shape weights, Shape output, Index terms,
                            double flops) {
  Operand filter = storage.constant("weights", std::move(weights));
  const double reach = kUnitVariance / std::sqrt(terms);
  filter.typical = {-reach, reach};
  Operand bias = storage.constant("bias", {output[1]});
  bias.is_optional = true;
  return {{storage.input(std::move(input)), filter, bias, storage.output(std::move(output))},
          flops};
}

std::vector<Attribute> convolution_attributes(Index least_pad) {
  using Kind = Attribute::Kind;
  return with_activation({{"input", Kind::list},
                          {"out", Kind::integer},
                          {"kernel", Kind::pair},
                          {"stride", Kind::pair, "1"},
                          {"pad", Kind::padding, "0", least_pad},
                          {"dilation", Kind::pair, "1"},
                          {"groups", Kind::integer, "1"}});
}

}  // namespace hone::internal
