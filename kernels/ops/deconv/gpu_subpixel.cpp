// One convolution whose outputs are all the stride phases of every channel, scattered as
// depth_to_space would. Phases with fewer taps multiply by zeros, but the phases share each read of
// the input, so it wins where the stride divides the kernel or there are few output channels.
#include "kernels/engines/product/gpu/tiling.hpp"

namespace hone::internal::deconv {
namespace {

using namespace gpu;

// With the pad added, output s * q + r takes tap r + s * j from input q - j.
Result<Lowered> lower(const Convolution& c) {
  if (c.dilation.area() != 1 || c.stride.area() == 1) {
    return bad_input("needs a stride above 1 and no dilation");
  }
  if (element_count({c.group_outputs(), c.stride.height, c.stride.width}) > kMaxElements) {
    return bad_input("needs at most {} phases and outputs", kMaxElements);
  }
  Product p = Product::of(c);
  p.by_phase = false;
  p.columns *= c.stride.area();
  p.dilation = p.tap_step = {1, 1};
  const Size2 pad{c.pad.top, c.pad.left};
  for (Index Size2::* axis : {&Size2::height, &Size2::width}) {
    const Index stride = c.stride.*axis;
    p.shift.*axis = (pad.*axis % stride + stride) % stride;
    p.kernel.*axis = divide_up(c.kernel.*axis, stride);
    p.grid.*axis = divide_up(c.output.*axis + p.shift.*axis, stride);
    p.origin.*axis = (pad.*axis - p.shift.*axis) / stride - (p.kernel.*axis - 1);
  }

  // A column's phase and output.
  const auto split = [c](Index column) {
    if (c.layout == Layout::nchw)
      return std::pair(column % c.stride.area(), column / c.stride.area());
    return std::pair(column / c.group_outputs(), column % c.group_outputs());
  };
  const auto weights = [c, split, taps = p.kernel](WeightRows& given, Index group, Index channel,
                                                   Index tap, std::span<float> row) {
    for (Index column = 0; column < std::ssize(row); ++column) {
      const auto [phase, out] = split(column);
      const Index y =
          phase / c.stride.width + (taps.height - 1 - tap / taps.width) * c.stride.height;
      const Index x = phase % c.stride.width + (taps.width - 1 - tap % taps.width) * c.stride.width;
      if (y >= c.kernel.height || x >= c.kernel.width) continue;
      row[column] = given.row(group, channel, y * c.kernel.width + x)[out];
    }
  };
  const auto bias = [c, split](const HostConstants& given, Index group, Index column) {
    return given[kBias][group * c.group_outputs() + split(column).second];
  };
  return Lowered{p, {c, weights, bias}, p.kernel.area() * c.stride.area() != c.kernel.area()};
}

}  // namespace

Algorithm gpu_subpixel() { return gpu::single_product(gpu::Style::tiled, lower); }

}  // namespace hone::internal::deconv
