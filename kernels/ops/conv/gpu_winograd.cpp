// Winograd F(m x m, 3 x 3): fewer multiplications, paid for with two transform passes. It wins when
// there are enough channels and pixels to amortise them. A dilated layer is several plain ones
// interleaved, so its tiles are only spaced out.
#include "kernels/engines/product/gpu/tiling.hpp"
#include "kernels/engines/product/gpu/tiling_model.hpp"

namespace hone::internal::conv {
namespace {

using namespace gpu;

constexpr Index kTransformGroup = 128;

// Rounding is a little coarser than the plain product's, so it must win clearly.
constexpr double kConfidence = 0.9;

// A row of the matrix that transforms three weights, for the points of winograd.cl.
std::array<double, 3> weight_transform(Index tile, Index point) {
  if (point == tile + 1) return {0, 0, 1};
  constexpr std::array kPoints{0.0, 1.0, -1.0, 2.0, -2.0};
  constexpr std::array kScalesOf2{1.0, 0.5, 0.5};
  constexpr std::array kScalesOf4{1.0 / 4, -1.0 / 6, -1.0 / 6, 1.0 / 24, 1.0 / 24};
  const double scale = tile == 2 ? kScalesOf2[point] : kScalesOf4[point];
  return {scale, scale * kPoints[point], scale * kPoints[point] * kPoints[point]};
}

// In runs of a fixed length, which the compiler vectorises.
void add_scaled(std::span<float> sums, std::span<const float> values, float factor) {
  constexpr std::size_t kRun = 8;
  std::size_t first = 0;
  for (; first + kRun <= sums.size(); first += kRun) {
    std::array<float, kRun> products;
    for (std::size_t i = 0; i < kRun; ++i) products[i] = factor * values[first + i];
    for (std::size_t i = 0; i < kRun; ++i) sums[first + i] += products[i];
  }
  for (; first < sums.size(); ++first) sums[first] += factor * values[first];
}

struct Winograd {
  Winograd(const Convolution& convolution, Index size, const Limits& limits)
      : c(convolution),
        tile(size),
        points((tile + 2) * (tile + 2)),
        tiles{spaced_tiles(c.output.height, tile, c.dilation.height),
              spaced_tiles(c.output.width, tile, c.dilation.width)},
        images(images_per_dispatch(
            c, limits, 4 * points * tiles.area() * std::max(c.channels, c.out_channels))) {}

  // One pointwise product for each point, over the tiles of a run of images.
  Product product(Index count) const {
    const Index rows = count * tiles.area();
    const auto strides = [&](Index channels) {
      Strides matrix = Strides::dense(c.layout, 1, channels, rows);
      matrix.group = rows * channels;
      return matrix;
    };
    return {.images = std::min<Index>(count, 1),
            .groups = points,
            .channels = c.channels,
            .columns = c.out_channels,
            .input = {1, rows},
            .grid = {1, rows},
            .source = strides(c.channels),
            .target = strides(c.out_channels)};
  }

  Factors factors() const {
    return {c, [tile = tile](WeightRows& given, Index point, Index channel, Index /*tap*/,
                             std::span<float> row) {
              const std::array down = weight_transform(tile, point / (tile + 2));
              const std::array across = weight_transform(tile, point % (tile + 2));
              for (int tap = 0; tap < 9; ++tap) {
                const auto factor = static_cast<float>(down[tap / 3] * across[tap % 3]);
                if (factor != 0) add_scaled(row, given.row(0, channel, tap), factor);
              }
            }};
  }

  // Of the whole layer, if the product of one run takes `product_cycles`.
  double cycles(double product_cycles, const Limits& limits) const {
    const auto transform = [&](Index channels, Size2 size) {
      return pass_cycles(4.0 * images * channels * (points * tiles.area() + size.area()), limits);
    };
    return (transform(c.channels, c.input) + transform(c.out_channels, c.output) + product_cycles) /
           images * c.batch;
  }

  double cycles(const Limits& limits) const {
    if (images == 0) return 1e30;
    return cycles(expected_cycles(product(images), Style::compact, limits), limits);
  }

  Launch& add_transform(Plan& plan, Index count, bool is_input, const Limits& limits) const {
    const Index channels = is_input ? c.channels : c.out_channels;
    const Strides strides = is_input ? Strides::input(c) : Strides::output(c);
    const bool fills_words = !is_input && c.dtype == DataType::f16 && !strides.is_planar &&
                             channels % 2 == 0 && !limits.has_narrow_stores;
    const Index neighbours = fills_words ? 2 : 1;
    return plan
        .add(Launch::over("kernels/ops/conv/winograd.cl",
                          count * tiles.area() * channels / neighbours, kTransformGroup))
        .define("IS_INPUT", is_input)
        .define("NEIGHBOURS", neighbours)
        .define("TILE", tile)
        .define("IMAGES", count)
        .define("CHANNELS", channels)
        .define("PLANAR", strides.is_planar)
        .define("TILES_Y", "TILES_X", tiles)
        .define("HEIGHT", "WIDTH", is_input ? c.input : c.output)
        .define("PAD_TOP", "PAD_LEFT", is_input ? Size2{c.pad.top, c.pad.left} : Size2{0, 0})
        .define("DILATION_Y", "DILATION_X", c.dilation)
        .define("TENSOR_IMAGE", strides.image)
        .define("TENSOR_CHANNEL", strides.channel)
        .define("TENSOR_PIXEL", strides.pixel);
  }

  Convolution c;
  Index tile;
  Index points;
  Size2 tiles;   // Of one image.
  Index images;  // Of one run.
};

Space space(const Problem& problem, const Limits& limits) {
  const Convolution c = Convolution::of(problem);
  if (c.kernel != Size2{3, 3} || c.stride.area() != 1 || c.groups != 1) {
    return Space::none("needs a 3x3 kernel, stride 1 and one group");
  }
  const std::array options{Winograd(c, 2, limits), Winograd(c, 4, limits)};
  const std::array cycles{options[0].cycles(limits), options[1].cycles(limits)};
  const int best = cycles[1] < cycles[0] ? 1 : 0;
  Space configs = tiling_space(options[best].product(options[best].images), Style::compact, limits);
  if (configs.refusal()) return configs;
  std::vector<Value> tiles;
  for (const int i : {0, 1}) {
    if (cycles[i] < 1e30 || i == best) tiles.emplace_back(options[i].tile);
  }
  const auto seconds = [options, limits](const Config& config) {
    const Winograd& w = options[config.number("tile") == 2 ? 0 : 1];
    const double product =
        modelled_cycles({w.product(w.images), tiling_of(config, Style::compact)}, limits);
    return w.cycles(product, limits) / kConfidence / limits.clock;
  };
  return configs.axis("tile", tiles, options[best].tile).estimate(seconds).spreads();
}

Plan plan(const Problem& problem, const Config& config, const Limits& limits) {
  const Winograd w(Convolution::of(problem), config.number("tile"), limits);
  const Index rows = w.points * w.images * w.tiles.area();
  Plan launches;
  const Region inputs = launches.add_workspace(rows * w.c.channels);
  const Region outputs = launches.add_workspace(rows * w.c.out_channels);
  const Region bias = launches.add_constant(problem, kBias, DataType::f32);
  ProductPlanner planner(launches, w.product(w.images), tiling_of(config, Style::compact),
                         w.factors());
  for (const ImageRun& run : image_runs(problem, w.c, w.images)) {
    w.add_transform(launches, run.images, true, limits)
        .bind(Role::source, run.input)
        .bind(Role::target, inputs);
    planner.add(w.product(run.images), inputs, outputs);
    w.add_transform(launches, run.images, false, limits)
        .bind(Role::source, outputs)
        .bind(Role::constants, bias)
        .bind_output(run.output, w.c.activation);
  }
  return launches;
}

}  // namespace

Algorithm gpu_winograd() { return gpu::planned(space, plan); }

}  // namespace hone::internal::conv
