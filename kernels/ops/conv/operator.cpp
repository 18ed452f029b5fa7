#include "kernels/geometry/convolution.hpp"

namespace hone::internal::conv {
namespace {

Result<Signature> signature(Attributes& attributes, Storage storage) {
  HONE_ASSIGN(const Convolution c, Convolution::from(attributes, false));
  return product_signature(storage, c.input_shape(),
                           {c.out_channels, c.group_channels(), c.kernel.height, c.kernel.width},
                           c.output_shape(), c.terms(),
                           2.0 * element_count(c.output_shape()) * c.terms());
}

Arithmetic reference(const Problem& problem) {
  return
      [c = Convolution::of(problem), shape = problem.output().shape](auto operands, Index output) {
        const Coordinates at = coordinates_of(output, shape);
        const Index depth = c.group_channels();
        const float* image =
            &operands[0][(at[0] * c.channels + at[1] / c.group_outputs() * depth) * c.input.area()];
        const float* filter = &operands[1][at[1] * c.terms()];
        Sum sum{.value = operands[2][at[1]]};
        for (Index ky = 0; ky < c.kernel.height; ++ky) {
          for (Index kx = 0; kx < c.kernel.width; ++kx) {
            const Index y = at[2] * c.stride.height - c.pad.top + ky * c.dilation.height;
            const Index x = at[3] * c.stride.width - c.pad.left + kx * c.dilation.width;
            if (y < 0 || y >= c.input.height || x < 0 || x >= c.input.width) continue;
            for (Index channel = 0; channel < depth; ++channel) {
              sum.add(double{image[(channel * c.input.height + y) * c.input.width + x]} *
                      filter[(channel * c.kernel.height + ky) * c.kernel.width + kx]);
            }
          }
        }
        return sum;
      };
}

}  // namespace

Operator declare() {
  std::vector<Attribute> attributes = convolution_attributes(0);
  attributes.push_back(within_attribute());
  return {.name = "conv",
          .attributes = with_product_quantisation(with_math(std::move(attributes))),
          .signature = signature,
          .arithmetic = reference,
          .takes_residual = true,
          .takes_quantised = true};
}

}  // namespace hone::internal::conv
