#include <algorithm>

#include "kernels/geometry/convolution.hpp"

namespace hone::internal::deconv {
namespace {

Result<Signature> signature(Attributes& attributes, Storage storage) {
  HONE_ASSIGN(const Convolution c, Convolution::from(attributes, true));
  return product_signature(
      storage, c.input_shape(), {c.channels, c.group_outputs(), c.kernel.height, c.kernel.width},
      c.output_shape(), std::max(c.terms() / c.stride.area(), c.group_channels()),
      2.0 * element_count(c.input_shape()) * c.group_outputs() * c.kernel.area());
}

Arithmetic reference(const Problem& problem) {
  return
      [c = Convolution::of(problem), shape = problem.output().shape](auto operands, Index output) {
        const Coordinates at = coordinates_of(output, shape);
        const Index first = at[1] / c.group_outputs() * c.group_channels();
        const float* image = &operands[0][at[0] * c.channels * c.input.area()];
        const float* filter = &operands[1][at[1] % c.group_outputs() * c.kernel.area()];
        const Index filter_step = c.group_outputs() * c.kernel.area();
        Sum sum{.value = operands[2][at[1]]};
        for (Index ky = 0; ky < c.kernel.height; ++ky) {
          for (Index kx = 0; kx < c.kernel.width; ++kx) {
            const Index spread_y = at[2] + c.pad.top - ky * c.dilation.height;
            const Index spread_x = at[3] + c.pad.left - kx * c.dilation.width;
            if (spread_y % c.stride.height != 0 || spread_x % c.stride.width != 0) continue;
            const Index y = spread_y / c.stride.height;
            const Index x = spread_x / c.stride.width;
            if (y < 0 || y >= c.input.height || x < 0 || x >= c.input.width) continue;
            for (Index channel = first; channel < first + c.group_channels(); ++channel) {
              sum.add(double{image[(channel * c.input.height + y) * c.input.width + x]} *
                      filter[channel * filter_step + ky * c.kernel.width + kx]);
            }
          }
        }
        return sum;
      };
}

}  // namespace

Operator declare() {
  std::vector<Attribute> attributes = convolution_attributes(-kMaxElements);
  attributes.push_back({"output_pad", Attribute::Kind::pair, "0", 0});
  attributes.push_back(within_attribute());
  return {.name = "deconv",
          .attributes = with_product_quantisation(with_math(std::move(attributes))),
          .signature = signature,
          .arithmetic = reference,
          .takes_quantised = true};
}

}  // namespace hone::internal::deconv
