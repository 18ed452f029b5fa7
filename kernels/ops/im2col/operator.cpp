#include "kernels/geometry/convolution.hpp"
#include "kernels/ops/im2col/ones.hpp"

namespace hone::internal::im2col {
namespace {

Result<Signature> signature(Attributes& attributes, Storage storage) {
  HONE_ASSIGN(const Convolution c, Convolution::from(attributes, false));
  const Index ones = attributes.integer("ones");
  if (ones > 1) return bad_input("ones is {}, but must be 0 or 1", ones);
  return Signature{{storage.input(c.input_shape()),
                    storage.output({c.batch, c.output.area(), c.terms() + ones})}};
}

Gather reference(const Problem& problem) {
  return [c = Convolution::of(problem), input = problem.input().shape,
          shape = problem.output().shape](HostInputs, Index output) -> Origin {
    const Coordinates at = coordinates_of(output, shape);
    if (at[2] == c.terms()) return {Origin::kFill, bits_of_one(c.dtype)};
    const bool planar = c.layout == Layout::nchw;
    const Index channel = planar ? at[2] / c.kernel.area() : at[2] % c.channels;
    const Index tap = planar ? at[2] % c.kernel.area() : at[2] / c.channels;
    const Index y = at[1] / c.output.width * c.stride.height - c.pad.top +
                    tap / c.kernel.width * c.dilation.height;
    const Index x = at[1] % c.output.width * c.stride.width - c.pad.left +
                    tap % c.kernel.width * c.dilation.width;
    if (y < 0 || y >= c.input.height || x < 0 || x >= c.input.width) return {Origin::kFill};
    return {0, index_of({at[0], channel, y, x}, input)};
  };
}

}  // namespace

Operator declare() {
  using Kind = Attribute::Kind;
  return {.name = "im2col",
          .attributes = {{"input", Kind::list},
                         {"kernel", Kind::pair},
                         {"stride", Kind::pair, "1"},
                         {"pad", Kind::padding, "0", 0},
                         {"dilation", Kind::pair, "1"},
                         {"ones", Kind::integer, "0", 0}},
          .signature = signature,
          .gather = reference};
}

}  // namespace hone::internal::im2col
