// One launch, in which a work group holds every channel of a few pixels. It reuses less of what it
// loads than `depthwise` does, so it wins only while a launch is much of the time.
#include <algorithm>
#include <bit>

#include "kernels/backends/gpu/images.hpp"

namespace hone::internal::depthwise_norm {
namespace {

using namespace gpu;

constexpr Index kMostTaps = 81;
constexpr Index kMostPatchWidth = 16;
constexpr Index kMostGroup = 256;

Convolution convolution_of(const Problem& problem) {
  Convolution c = Convolution::of(problem);
  c.out_channels = c.groups = c.channels;
  return c;
}

Index patch_width(const Convolution& c, Index tile) {
  return (tile - 1) * c.stride.width + (c.kernel.width - 1) * c.dilation.width + 1;
}

Index tiles_of(const Convolution& c, Index images, Index tile) {
  return images * c.output.height * divide_up(c.output.width, tile);
}

// The busiest compute unit is bound by its cache, which serves four quads a cycle.
double expected_seconds(const Convolution& c, Index tile, Index teams, const Limits& limits) {
  const double groups =
      divide_up(divide_up(tiles_of(c, c.batch, tile), teams), limits.compute_units);
  const double loads = c.kernel.height * patch_width(c, tile) + c.kernel.area() + 3.0 * tile;
  const double cycles = groups * teams * c.channels / 4 * loads / 4;
  return seconds_of({.instructions = cycles * kWarp * kIssueRate * limits.compute_units,
                     .chain = 2 + c.kernel.height / 2.0},
                    limits);
}

Space space(const Problem& problem, const Limits& limits) {
  const Convolution c = convolution_of(problem);
  const Index most = std::min(limits.group_size, kMostGroup);
  if (c.layout != Layout::nhwc || c.channels % 4 != 0 || c.channels > 4 * most) {
    return Space::none(fmt::format("needs NHWC, and up to {} channels in fours", 4 * most));
  }
  if (c.kernel.area() > kMostTaps || patch_width(c, 1) > kMostPatchWidth) {
    return Space::none(
        fmt::format("needs at most {} taps, {} pixels across", kMostTaps, kMostPatchWidth));
  }
  if (images_per_dispatch(c, limits) == 0) return Space::none(kImageTooLarge);
  const Index quads = c.channels / 4;
  std::vector<Value> tiles = up_to(c.output.width, {1, 2, 4});
  std::erase_if(tiles,
                [&](const Value& each) { return patch_width(c, each.number) > kMostPatchWidth; });
  std::vector<Value> teams = up_to(tiles_of(c, c.batch, 1), {1, 2, 4, 8, 16, 32, 64});
  std::erase_if(teams, [&](const Value& each) { return each.number * quads > most; });
  const Index usual = std::bit_floor<std::uint64_t>(std::max<Index>(128 / quads, 1));
  const Value best = std::ranges::min(tiles, {}, [&](const Value& tile) {
    return expected_seconds(c, tile.number, usual, limits);
  });
  return Space{}
      .axis("tile", tiles, best)
      .launch_axis("teams", teams, usual)
      .estimate([c, limits](const Config& config) {
        return expected_seconds(c, config.number("tile"), config.number("teams"), limits);
      });
}

Plan plan(const Problem& problem, const Config& config, const Limits& limits) {
  const Convolution c = convolution_of(problem);
  const Index taps = c.kernel.area();
  const Index group = config.number("teams") * c.channels / 4;
  Plan launches;
  const Region constants = launches.add_constant(
      (taps + 3) * c.channels, c.dtype,
      [taps, channels = c.channels](const HostConstants& given, std::span<float> packed) {
        for (Index i = 0; i < taps * channels; ++i) {
          packed[i % taps * channels + i / taps] = given[kWeights][i];
        }
        for (Index i = 0; i < 3; ++i) {
          std::ranges::copy(given[kBias + i], packed.begin() + (taps + i) * channels);
        }
      });
  for (const ImageRun& run : image_runs(problem, c, images_per_dispatch(c, limits))) {
    const Index tiles = tiles_of(c, run.images, config.number("tile"));
    Launch& launch = launches.add(
        {"kernels/ops/depthwise_norm/pixels.cl", divide_up(tiles, config.number("teams")), group});
    define_geometry(launch, c);
    launch.define("QUADS", c.channels / 4)
        .define("TILE", config.number("tile"))
        .define("TILES", tiles)
        .define("EPSILON_BITS", std::bit_cast<std::int32_t>(problem.attributes().real("epsilon")))
        .share_vectors(2 * group)
        .bind(Role::source, run.input, 4)
        .bind(Role::constants, constants, 4)
        .bind_output(run.output, c.activation, 4);
  }
  return launches;
}

}  // namespace

Algorithm gpu_pixels() { return gpu::planned(space, plan); }

}  // namespace hone::internal::depthwise_norm
