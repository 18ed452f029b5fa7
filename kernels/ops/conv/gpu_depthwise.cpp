// One channel in and one out for each group. It is bound by memory, so each invocation makes a tile
// of outputs from one read of the inputs under them.
#include <cmath>

#include "kernels/backends/gpu/images.hpp"

namespace hone::internal::conv {
namespace {

using namespace gpu;

constexpr Index kMostTaps = 81;
constexpr Index kMostValues = 200;  // Sums and weights in registers.
// Products. Mesa leaves more, or more than two rows, as loops, but for one short row.
constexpr Index kMostUnrolled = 200;
constexpr Index kMostUnrolledInRow = 300;
constexpr Index kMostStride = 4;

// In NHWC a vector is four channels. In NCHW it is four pixels of a row, on each side that allows.
struct Widths {
  Index source = 1;
  Index weights = 1;
  Index target = 1;

  bool has_vectors() const { return source > 1 || target > 1; }
};

Widths widths_of(const Convolution& c, Index tile_width, Index vector) {
  if (vector == 1) return {};
  if (c.layout == Layout::nhwc) return c.channels % 4 == 0 ? Widths{4, 4, 4} : Widths{};
  if (c.dilation.width > 1) return {};
  return {.source = c.input.width % 4 == 0 && tile_width * c.stride.width % 4 == 0 ? 4 : 1,
          .target = c.output.width % 4 == 0 && tile_width % 4 == 0 ? 4 : 1};
}

// An invocation loads what lies under its tile and its weights, all at once.
Work work_of(const Convolution& c, const Config& config, Index bytes) {
  constexpr double kLoad = 4;    // In instructions, with its address and bounds.
  constexpr double kPlace = 40;  // Finding the tile.
  const Size2 tile{config.number("tile_height"), config.number("tile_width")};
  const Widths widths = widths_of(c, tile.width, config.number("vector"));
  const double under = ((tile.height - 1.0) * c.stride.height + c.kernel.height) *
                       ((tile.width - 1.0) * c.stride.width + c.kernel.width);
  const double tiles = 1.0 * c.batch * c.channels *
                       spaced_tiles(c.output.height, tile.height, c.dilation.height) *
                       spaced_tiles(c.output.width, tile.width, c.dilation.width);
  const double taps = c.kernel.area();
  return {
      .bytes = 1.0 * bytes,
      .instructions = tiles * (tile.area() * (taps + kLoad / widths.target) +
                               kLoad * under / widths.source + (kPlace + taps) / widths.weights),
      .chain = 1};
}

// The tile that costs a mobile GPU least for each output. An early Adreno loads everything
// first. Any other loads a row of inputs at a time, and its weights too if the tile has one row.
Size2 mobile_tile(const Convolution& c, Index vector, Architecture architecture) {
  Size2 best{1, 1};
  double least = HUGE_VAL;
  for (const Index height : {1, 2}) {
    for (const Index width : {1, 2, 4, 8}) {
      const Widths widths = widths_of(c, width, vector);
      const bool wastes_vectors = vector > 1 && !widths.has_vectors();
      const bool is_short = height == 1 && (c.stride.width == 1 || width >= c.output.width);
      const Index most = is_short ? kMostUnrolledInRow : kMostUnrolled;
      if (wastes_vectors || height * width * widths.weights * c.kernel.area() > most) continue;
      const double across = (width - 1.0) * c.stride.width + c.kernel.width;
      const double down = (height - 1.0) * c.stride.height + c.kernel.height;
      const double loads = down * std::ceil(across * widths.weights / widths.source);
      const double sums = 1.0 * height * width * widths.weights;
      const double held = architecture == Architecture::early_adreno
                              ? c.kernel.area() + down * across
                              : c.kernel.area() / (height > 1 ? 1.0 : 4.0) + across;
      const double others = c.layout == Layout::nhwc && c.dilation.area() == 1 ? 12 : 16;
      const double cost =
          cost_on(architecture, {.arithmetic = sums * c.kernel.area() + 6 * loads + 60,
                                 .loads = loads + c.kernel.area() + 1,
                                 .stores = sums / widths.target}) *
          pressure_on(architecture, sums + held * widths.weights + others) *
          spaced_tiles(c.output.height, height, c.dilation.height) *
          spaced_tiles(c.output.width, width, c.dilation.width);
      if (cost < least) {
        least = cost;
        best = {height, width};
      }
    }
  }
  return best;
}

Space space(const Problem& problem, const Limits& limits) {
  const Convolution c = Convolution::of(problem);
  if (!c.is_depthwise()) return Space::none("needs as many groups as channels and outputs");
  if (c.kernel.area() > kMostTaps || std::max(c.stride.height, c.stride.width) > kMostStride) {
    return Space::none(
        fmt::format("needs at most {} taps and a stride of {}", kMostTaps, kMostStride));
  }
  if (images_per_dispatch(c, limits) == 0 ||
      c.channels * (c.kernel.area() + 1) * element_bytes(c.dtype) > limits.usable_window()) {
    return Space::none(kImageTooLarge);
  }
  const Index outputs = element_count(problem.output().shape);
  const bool fills_device = outputs > limits.compute_units * 16384;
  const bool is_planar = c.layout == Layout::nchw;
  const bool has_vectors = widths_of(c, 4, 4).has_vectors();
  const Index width = is_planar ? (has_vectors ? 4 : 1) : (fills_device ? 2 : 1);
  const Size2 tile = limits.is_mobile() ? mobile_tile(c, has_vectors ? 4 : 1, limits.architecture)
                                        : Size2{fills_device ? 4 : 2, width};
  return Space{}
      .axis("tile_height", up_to(divide_up(c.output.height, c.dilation.height), {1, 2, 3, 4, 6, 8}),
            tile.height)
      .axis("tile_width", up_to(divide_up(c.output.width, c.dilation.width), {1, 2, 4, 8}),
            tile.width)
      .axis("vector", {1, 4}, has_vectors ? 4 : 1)
      .launch_axis("group_size", group_sizes(outputs, limits), 128)
      .require("no side can be taken in vectors with this tile",
               [c](const Config& config) {
                 const Widths widths = widths_of(c, config.number("tile_width"), 4);
                 return config.number("vector") == 1 || widths.has_vectors();
               })
      .require("the tile and the weights need too many registers",
               [c](const Config& config) {
                 const Index area = config.number("tile_height") * config.number("tile_width");
                 const Index lanes = widths_of(c, 1, config.number("vector")).weights;
                 return area <= 32 && (area + c.kernel.area()) * lanes <= kMostValues;
               })
      .reads_residual()
      .estimate([c, limits, bytes = problem.bytes()](const Config& config) {
        return seconds_of(work_of(c, config, bytes), limits);
      });
}

Plan plan(const Problem& problem, const Config& config, const Limits& limits) {
  const Convolution c = Convolution::of(problem);
  const Size2 tile{config.number("tile_height"), config.number("tile_width")};
  const Size2 tiles{spaced_tiles(c.output.height, tile.height, c.dilation.height),
                    spaced_tiles(c.output.width, tile.width, c.dilation.width)};
  const Widths widths = widths_of(c, tile.width, config.number("vector"));
  const Index taps = c.kernel.area();
  Plan launches;
  const Region constants = launches.add_constant(
      (taps + 1) * c.channels, c.dtype,
      [taps, channels = c.channels](const HostConstants& given, std::span<float> packed) {
        for (Index i = 0; i < taps * channels; ++i) {
          packed[i % taps * channels + i / taps] = given[kWeights][i];
        }
        std::copy(given[kBias].begin(), given[kBias].end(), packed.begin() + taps * channels);
      });
  for (const ImageRun& run : image_runs(problem, c, images_per_dispatch(c, limits))) {
    Launch& launch = launches.add(Launch::over(
        "kernels/ops/conv/depthwise.cl", run.images * c.channels / widths.weights * tiles.area(),
        config.number("group_size")));
    define_geometry(launch, c);
    launch.define("IMAGES", run.images)
        .define("CHANNELS", c.channels)
        .define("TILE_HEIGHT", "TILE_WIDTH", tile)
        .define("TILES_Y", "TILES_X", tiles)
        .bind(Role::source, run.input, widths.source)
        .bind(Role::constants, constants, widths.weights)
        .bind_output(run.output, c.activation, widths.target);
  }
  return launches;
}

}  // namespace

Algorithm gpu_depthwise() { return gpu::planned(space, plan); }

}  // namespace hone::internal::conv
