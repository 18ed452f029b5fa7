// im2col and then a plain matrix product, in strips of about `strip` output pixels, so that the
// workspace stays small. The product then reads whole vectors with no bounds checks.
#include <utility>

#include "kernels/engines/copy/gpu/patches.hpp"
#include "kernels/engines/product/gpu/tiling.hpp"
#include "kernels/engines/product/gpu/tiling_model.hpp"

namespace hone::internal::conv {
namespace {

using namespace gpu;

constexpr Index kMostStrips = 32;

// A strip is some whole images, or a part of one.
struct Strips {
  Strips(const Convolution& c, Index strip, const Limits& limits)
      : pixels(std::min(strip, c.output.area())),
        images(std::min(std::max<Index>(strip / c.output.area(), 1),
                        images_per_dispatch(c, limits))) {}

  Index pixels;
  Index images;
};

Product product_of(const Convolution& c, Index images, Index pixels) {
  return {.images = images,
          .channels = c.terms(),
          .columns = c.out_channels,
          .input = {1, pixels},
          .grid = {1, pixels},
          .source = Strides::dense(Layout::nhwc, 1, c.terms(), pixels),
          .target = Strides::output(c),
          .weight_type = c.dtype,
          .activation = c.activation};
}

Space space(const Problem& problem, const Limits& limits) {
  const Convolution c = Convolution::of(problem);
  if (c.groups != 1 || c.is_pointwise())
    return Space::none("needs one group, and patches to gather");
  if (images_per_dispatch(c, limits) == 0) return Space::none(kImageTooLarge);
  std::vector<Value> lengths;
  Index rows = 0;
  for (Index strip = 64; strip <= 65536; strip *= 4) {
    const Strips strips(c, strip, limits);
    const Index count =
        divide_up(c.batch, strips.images) * divide_up(c.output.area(), strips.pixels);
    const Index before = std::exchange(rows, strips.images * strips.pixels);
    if (rows * c.terms() * element_bytes(c.dtype) > limits.usable_window()) break;
    if (count <= kMostStrips && rows > before) lengths.emplace_back(strip);
  }
  if (lengths.empty()) {
    return Space::none(
        fmt::format("needs at most {} strips that fit a storage block", kMostStrips));
  }
  const Strips longest(c, lengths.back().number, limits);
  Space configs =
      tiling_space(product_of(c, longest.images, longest.pixels), Style::compact, limits);
  if (configs.refusal()) return configs;
  return configs.axis("strip", lengths, 4096).estimate([c, limits](const Config& config) {
    const Strips strips(c, config.number("strip"), limits);
    const Product p = product_of(c, strips.images, strips.pixels);
    const double gathering =
        pass_cycles(2.0 * p.rows() * c.terms() * element_bytes(c.dtype), limits);
    const double cycles =
        gathering + modelled_cycles({p, tiling_of(config, Style::compact)}, limits);
    return cycles * c.batch * c.output.area() / p.rows() / limits.clock;
  });
}

Plan plan(const Problem& problem, const Config& config, const Limits& limits) {
  const Convolution c = Convolution::of(problem);
  const Strips strips(c, config.number("strip"), limits);
  Factors factors = Factors::of(c);
  factors.reads_in_order = c.layout == Layout::nchw;
  factors.weights = [c, plain = factors.weights](WeightRows& given, Index /*group*/, Index column,
                                                 Index /*tap*/, std::span<float> row) {
    const bool is_planar = c.layout == Layout::nchw;
    plain(given, 0, is_planar ? column / c.kernel.area() : column % c.channels,
          is_planar ? column % c.kernel.area() : column / c.channels, row);
  };
  Plan launches;
  const Region matrix =
      launches.add_workspace(strips.images * strips.pixels * c.terms(), element_bytes(c.dtype));
  ProductPlanner planner(launches, product_of(c, strips.images, strips.pixels),
                         tiling_of(config, Style::compact), std::move(factors));
  const Strides target = Strides::output(c);
  for (const ImageRun& run : image_runs(problem, c, strips.images)) {
    for (Index first = 0; first < c.output.area(); first += strips.pixels) {
      const Index pixels = std::min(strips.pixels, c.output.area() - first);
      const Patches patches{c, false, first, run.images * pixels};
      add_patches(launches, patches, PatchTiling::usual(patches, limits), run.input, matrix,
                  limits);
      const Index skipped = first * target.pixel;
      planner.add(product_of(c, run.images, pixels), matrix,
                  run.output.part(skipped, run.images * target.image - skipped));
    }
  }
  return launches;
}

}  // namespace

Algorithm gpu_im2col() { return gpu::planned(space, plan); }

}  // namespace hone::internal::conv
