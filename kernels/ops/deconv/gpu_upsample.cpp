// Compute Library's method: spread the input out with zeros, and convolve it with the flipped
// kernel. Most products are with a zero, so it is here as the yardstick for the other variants.
#include "kernels/engines/copy/gpu/copy.hpp"
#include "kernels/engines/product/gpu/tiling.hpp"

namespace hone::internal::deconv {
namespace {

using namespace gpu;

// The convolution over the spread input. Its pad may be negative.
Convolution spread_out(const Convolution& c) {
  Convolution plain = c;
  plain.transposed = false;
  plain.stride = {1, 1};
  plain.input = {(c.input.height - 1) * c.stride.height + 1,
                 (c.input.width - 1) * c.stride.width + 1};
  plain.pad = {.top = (c.kernel.height - 1) * c.dilation.height - c.pad.top,
               .left = (c.kernel.width - 1) * c.dilation.width - c.pad.left};
  return plain;
}

Product product_of(const Convolution& c, const Limits& limits) {
  Product p = Product::of(spread_out(c));
  p.images = images_per_dispatch(c, limits, p.source.image * element_bytes(c.dtype));
  return p;
}

Space space(const Problem& problem, const Limits& limits) {
  const Convolution c = Convolution::of(problem);
  if (c.stride.area() == 1) return Space::none("needs a stride above 1");
  if (element_count(spread_out(c).input_shape()) > kMaxElements) return Space::none(kImageTooLarge);
  const Product p = product_of(c, limits);
  // One pass writes the zeros, and another the input among them.
  const double spreading =
      2 * pass_cycles(1.0 * p.images * p.source.image * element_bytes(c.dtype), limits);
  return tiling_space(p, Style::compact, limits, Passes::of(p, c, spreading)).spreads();
}

Plan plan(const Problem& problem, const Config& config, const Limits& limits) {
  const Convolution c = Convolution::of(problem);
  Product p = product_of(c, limits);
  Factors factors = Factors::of(c);
  factors.weights = [last = c.kernel.area() - 1, plain = factors.weights](
                        WeightRows& given, Index group, Index channel, Index tap,
                        std::span<float> row) { plain(given, group, channel, last - tap, row); };
  Plan launches;
  const Region spread = launches.add_workspace(p.images * p.source.image, element_bytes(c.dtype));
  ProductPlanner planner(launches, p, tiling_of(config, Style::compact), std::move(factors));
  const Walk walk{.group_size = std::min<Index>(limits.group_size, 128)};
  // Every run writes the same places, so the zeros between them last.
  const StridedCopy zeros{StridedCopy::kFill, 0, 0, {{p.images * p.source.image, 0, 1}}};
  add_copy(launches, {zeros, {}, spread}, walk);
  Shape to = strides_of(spread_out(c).input_shape(), c.layout);
  to[2] *= c.stride.height;
  to[3] *= c.stride.width;
  for (const ImageRun& run : image_runs(problem, c, p.images)) {
    const Shape shape{run.images, c.channels, c.input.height, c.input.width};
    const StridedCopy copy = StridedCopy::over(shape, strides_of(shape, c.layout), to);
    add_copy(launches, {copy.merged(), run.input, spread}, walk);
    p.images = run.images;
    planner.add(p, spread, run.output);
  }
  return launches;
}

}  // namespace

Algorithm gpu_upsample() { return gpu::planned(space, plan); }

}  // namespace hone::internal::deconv
