// A depthwise convolution, and then a layer normalisation of each pixel's channels.
#include <cmath>
#include <mutex>

#include "kernels/geometry/convolution.hpp"

namespace hone::internal::depthwise_norm {
namespace {

Result<Signature> signature(Attributes& attributes, Storage storage) {
  HONE_ASSIGN(const Convolution c, Convolution::from(attributes, false));
  if (attributes.real("epsilon") < 0) {
    return bad_input("epsilon is {}, but can't be negative", attributes.real("epsilon"));
  }
  const Shape output{c.batch, c.channels, c.output.height, c.output.width};
  Signature all =
      product_signature(storage, c.input_shape(), {c.channels, 1, c.kernel.height, c.kernel.width},
                        output, c.kernel.area(), 2.0 * element_count(output) * c.kernel.area());
  Operand shifts = storage.constant("shifts", {c.channels});
  shifts.is_optional = true;
  all.operands.insert(all.operands.end() - 1, {storage.constant("scales", {c.channels}), shifts});
  return all;
}

Sum filtered(const Convolution& c, OperandValues operands, Index plane, Index pixel) {
  const Index channel = plane % c.channels;
  Sum sum{operands[2][channel]};
  for (Index tap = 0; tap < c.kernel.area(); ++tap) {
    const Index y = pixel / c.output.width * c.stride.height - c.pad.top +
                    tap / c.kernel.width * c.dilation.height;
    const Index x = pixel % c.output.width * c.stride.width - c.pad.left +
                    tap % c.kernel.width * c.dilation.width;
    if (y < 0 || y >= c.input.height || x < 0 || x >= c.input.width) continue;
    sum.add(double{operands[0][(plane * c.input.height + y) * c.input.width + x]} *
            operands[1][channel * c.kernel.area() + tap]);
  }
  return sum;
}

// Where the channels are nearly equal, normalising magnifies the rounding of their sums.
void normalise_pixel(const Convolution& c, double epsilon, OperandValues operands, Index image,
                     Index pixel, std::vector<Sum>& outputs) {
  std::vector<double> values(c.channels);
  double mean = 0;
  double rounding = 0;
  for (Index i = 0; i < c.channels; ++i) {
    const Sum sum = filtered(c, operands, image * c.channels + i, pixel);
    values[i] = sum.value;
    mean += sum.value / c.channels;
    rounding = std::max(rounding, 1e-6 * (std::abs(sum.value) + std::sqrt(sum.squares)));
  }
  double variance = epsilon;
  for (const double value : values) variance += (value - mean) * (value - mean) / c.channels;
  for (Index i = 0; i < c.channels; ++i) {
    const double factor = operands[3][i] / std::sqrt(variance);
    Sum& output = outputs[(image * c.channels + i) * c.output.area() + pixel];
    output.add((values[i] - mean) * factor);
    output.add(operands[4][i]);
    if (std::isfinite(output.value)) output.slack = rounding * std::abs(factor);
  }
}

Arithmetic reference(const Problem& problem) {
  struct Outputs {
    std::once_flag computed;
    std::vector<Sum> sums;
  };
  return [c = Convolution::of(problem), epsilon = problem.attributes().real("epsilon"),
          outputs = std::make_shared<Outputs>()](OperandValues operands, Index output) {
    std::call_once(outputs->computed, [&] {
      outputs->sums.resize(c.batch * c.channels * c.output.area());
      for (Index i = 0; i < c.batch * c.output.area(); ++i) {
        normalise_pixel(c, epsilon, operands, i / c.output.area(), i % c.output.area(),
                        outputs->sums);
      }
    });
    return outputs->sums[output];
  };
}

}  // namespace

Operator declare() {
  using Kind = Attribute::Kind;
  return {.name = "depthwise_norm",
          .attributes = with_activation({{"input", Kind::list},
                                         {"kernel", Kind::pair},
                                         {"stride", Kind::pair, "1"},
                                         {"pad", Kind::padding, "0", 0},
                                         {"dilation", Kind::pair, "1"},
                                         {"epsilon", Kind::real, "1e-05"}}),
          .signature = signature,
          .arithmetic = reference};
}

}  // namespace hone::internal::depthwise_norm
