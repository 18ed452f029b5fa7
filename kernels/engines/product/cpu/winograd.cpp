#include "kernels/engines/product/cpu/winograd.hpp"

#include <algorithm>
#include <array>
#include <cmath>

#include "kernels/engines/product/cpu/lookahead.hpp"
#include "kernels/engines/product/cpu/simd/winograd_transforms.hpp"
#include "kernels/engines/product/cpu/staging.hpp"
#include "kernels/engines/product/cpu/winograd_plan.hpp"

namespace hone::internal::cpu {
namespace {

constexpr std::size_t kMostPositions = std::size_t{kMostWinogradSide} * kMostWinogradSide;

// So many transformed weights stay in or near a core's own cache from block to block.
constexpr Index kMostNearWeights = 600'000;

Index weight_floats(const WinogradPlan& plan) {
  return plan.phases() * plan.positions() * plan.conv.channels * plan.conv.out_channels;
}

// The sizes of one config, in floats. A block's transformed input, and its products, are each one
// matrix of tiles by channels for every position.
struct Blocking {
  Blocking(const Convolution& conv, const Config& config, Isa isa)
      : plan(conv, config.number("outputs")),
        tile(Tile::of(config)),
        by_tiles(config.word("split") == "tiles"),
        shares_input(config.word("split") == "channels"),
        blocks(divide_up(plan.tiles(), config.number("block_tiles"))),
        block_tiles(std::min(plan.tiles(), config.number("block_tiles"))),
        panels(divide_up(conv.out_channels, tile.columns)),
        block_panels(std::min(panels, config.number("block_panels"))),
        chunks(divide_up(panels, block_panels)),
        input_pitch(round_up(conv.channels, lanes_of(isa))),
        product_pitch(block_panels * tile.columns),
        input_stride(odd_lines(block_tiles * input_pitch)),
        product_stride(odd_lines(block_tiles * product_pitch)),
        inputs(shares_input ? blocks : config.number("threads")),
        threads(config.number("threads")) {}

  // So that the positions of one tile fall in different sets of the cache.
  static Index odd_lines(Index floats) { return (divide_up(floats, 16) | 1) * 16; }

  Index units() const { return by_tiles ? plan.tiles() : plan.phases() * chunks * blocks; }
  Index workspace() const {
    return plan.positions() * (inputs * input_stride + threads * product_stride);
  }

  WinogradPlan plan;
  Tile tile;
  bool by_tiles;
  bool shares_input;
  Index blocks;
  Index block_tiles;
  Index panels;
  Index block_panels;
  Index chunks;  // Blocks of panels, in each phase.
  Index input_pitch;
  Index product_pitch;
  Index input_stride;
  Index product_stride;
  Index inputs;  // Transformed blocks that the workspace holds.
  Index threads;
};

class Winograd final : public NhwcKernel {
 public:
  Winograd(const Blocking& blocking, const Config& config, CpuDevice& device, Panels weights,
           std::vector<float> bias)
      : b_(blocking),
        transforms_(winograd_transforms(device.isa(), b_.plan.m, b_.plan.r)),
        multiply_(multiply_for(device.core())),
        weights_(std::move(weights)),
        bias_(std::move(bias)),
        zeros_(b_.plan.conv.channels),
        input_rows_(strided_rows(b_.block_tiles, b_.input_pitch)),
        product_rows_(strided_rows(b_.block_tiles, b_.product_pitch)),
        over_tiles_(device, config, b_.plan.tiles()),
        over_units_(device, config, b_.units()) {
    bias_.resize(b_.panels * b_.tile.columns);
  }

  void run(const float* input, float* output, float* workspace,
           const Epilogue& activation) const override {
    const Index positions = b_.plan.positions();
    const auto transformed = [&](Index i) { return workspace + i * positions * b_.input_stride; };
    const auto products = [&](int slot) {
      return transformed(b_.inputs) + slot * positions * b_.product_stride;
    };
    const Index chunks = b_.plan.phases() * b_.chunks;
    if (b_.by_tiles) {
      return over_tiles_.run([&](Piece piece) {
        const Index blocks = divide_up(piece.end - piece.begin, b_.block_tiles);
        for (Index block = 0; block < blocks; ++block) {
          const auto [first, last] = even_part(piece.begin, piece.end, block, blocks);
          transform(input, first, last, transformed(piece.slot));
          Lookahead ahead =
              look_ahead(input, output, first, last, std::min(2 * last - first, piece.end));
          for (Index chunk = 0; chunk < chunks; ++chunk) {
            finish(transformed(piece.slot), first, last, chunk, products(piece.slot), output,
                   activation, &ahead);
          }
        }
      });
    }
    if (!b_.shares_input) {
      return over_units_.run([&](Piece piece) {
        for_each_stretch(piece, chunks, [&](Index block, Index begin, Index end) {
          const auto [first, last] = even_part(0, b_.plan.tiles(), block, b_.blocks);
          transform(input, first, last, transformed(piece.slot));
          for (Index chunk = begin; chunk < end; ++chunk) {
            finish(transformed(piece.slot), first, last, chunk, products(piece.slot), output,
                   activation);
          }
        });
      });
    }
    over_tiles_.run([&](Piece piece) {
      for (Index block = 0; block < b_.blocks; ++block) {
        const auto [first, last] = even_part(0, b_.plan.tiles(), block, b_.blocks);
        const Index begin = std::max(first, piece.begin);
        if (begin >= std::min(last, piece.end)) continue;
        transform(input, begin, std::min(last, piece.end),
                  transformed(block) + (begin - first) * b_.input_pitch);
      }
    });
    over_units_.run([&](Piece piece) {
      for (Index unit = piece.begin; unit < piece.end; ++unit) {
        const Index block = unit % b_.blocks;
        const auto [first, last] = even_part(0, b_.plan.tiles(), block, b_.blocks);
        finish(transformed(block), first, last, unit / b_.blocks, products(piece.slot), output,
               activation);
      }
    });
  }

 private:
  // Weights that stay in cache need no fetching. Then the products of the tiles from `first` fetch
  // the rows that they will write, and those that the tiles from `last` up to `next` will read.
  Lookahead look_ahead(const float* input, const float* output, Index first, Index last,
                       Index next) const {
    const WinogradPlan& plan = b_.plan;
    const Convolution& conv = plan.conv;
    Lookahead ahead;
    if (conv.transposed || conv.dilation.area() > 1 || weight_floats(plan) > kMostNearWeights)
      return ahead;
    const auto add = [&](const float* tensor, Size2 sizes, Index channels, Padding pad, Index side,
                         Piece tiles) {
      for_each_stretch(tiles, plan.columns.tiles, [&](Index row, Index left, Index right) {
        const Index top = row % plan.rows.tiles * plan.m - pad.top;
        const Index x = std::max<Index>(left * plan.m - pad.left, 0);
        const Index width = std::min((right - 1) * plan.m - pad.left + side, sizes.width) - x;
        const Index bottom = width > 0 ? std::min(top + side, sizes.height) : 0;
        for (Index y = std::max<Index>(top, 0); y < bottom; ++y) {
          const Index pixel = (row / plan.rows.tiles * sizes.height + y) * sizes.width + x;
          ahead.add(tensor + pixel * channels, width * channels);
        }
      });
    };
    if (conv.output_within == 0)
      add(output, conv.output, conv.out_channels, {}, plan.m, {first, last});
    if (last < next && conv.input_within == 0)
      add(input, conv.input, conv.channels, conv.pad, plan.side(), {last, next});
    ahead.deal(plan.positions() * b_.panels);
    return ahead;
  }

  static std::pair<Index, Index> even_part(Index begin, Index end, Index part, Index parts) {
    return {begin + (end - begin) * part / parts, begin + (end - begin) * (part + 1) / parts};
  }

  // Calls `visit(image, row origin, column origin)` for each tile.
  template <typename Visit>
  void for_each_tile(Index first, Index last, const Visit& visit) const {
    const WinogradPlan& plan = b_.plan;
    for_each_stretch({first, last}, plan.columns.tiles, [&](Index row, Index begin, Index end) {
      const auto top = plan.rows.origin(row % plan.rows.tiles);
      const Index image = row / plan.rows.tiles;
      for (Index column = begin; column < end; ++column)
        visit(image, top, plan.columns.origin(column));
    });
  }

  void transform(const float* input, Index first, Index last, float* transformed) const {
    const WinogradPlan& plan = b_.plan;
    const auto [height, width] = plan.conv.input;
    const Index channels = plan.conv.channels;
    const int side = plan.side();
    for_each_tile(
        first, last, [&, height = height, width = width](Index image, auto top, auto left) {
          std::array<const float*, kMostPositions> pixels;
          for (int i = 0; i < side; ++i) {
            const Index y = top.input + i * plan.rows.input_step;
            for (int j = 0; j < side; ++j) {
              const Index x = left.input + j * plan.columns.input_step;
              const bool inside = y >= 0 && y < height && x >= 0 && x < width;
              pixels[i * side + j] =
                  inside ? input + ((image * height + y) * width + x) * plan.conv.input_pitch()
                         : zeros_.data();
            }
          }
          transforms_.input(pixels.data(), channels, transformed, b_.input_stride);
          transformed += b_.input_pitch;
        });
  }

  // Multiplies a block of tiles by one chunk of the weights, and transforms the products back.
  void finish(const float* transformed, Index first, Index last, Index chunk, float* products,
              float* output, const Epilogue& activation, Lookahead* ahead = nullptr) const {
    const WinogradPlan& plan = b_.plan;
    const Convolution& conv = plan.conv;
    const Index phase = chunk / b_.chunks;
    const auto [first_panel, last_panel] = even_part(0, b_.panels, chunk % b_.chunks, b_.chunks);
    const Segment depth{0, 0, conv.channels};
    Product product{.a_rows = input_rows_.data(),
                    .c_rows = product_rows_.data(),
                    .rows = last - first,
                    .segments = {&depth, 1}};
    for (Index position = 0; position < plan.positions(); ++position) {
      product.a = transformed + position * b_.input_stride;
      for (Index panel = first_panel; panel < last_panel; ++panel) {
        weights_.select(product, phase * plan.positions() + position, panel);
        product.c =
            products + position * b_.product_stride + (panel - first_panel) * b_.tile.columns;
        const bool is_last = panel + 1 == last_panel;
        product.next = weights_.memory_of(phase * plan.positions() + position + (is_last ? 1 : 0),
                                          is_last ? first_panel : panel + 1);
        if (ahead != nullptr && !ahead->empty()) product.next = ahead->take();
        multiply_(product, b_.tile.rows);
      }
    }

    const Index channel = first_panel * b_.tile.columns;
    const Index channels = std::min(last_panel * b_.tile.columns, conv.out_channels) - channel;
    const Size2 shift{phase / plan.columns.phases, phase % plan.columns.phases};
    for_each_tile(first, last, [&](Index image, auto top, auto left) {
      std::array<float*, kMostPositions> pixels;
      for (int i = 0; i < plan.m; ++i) {
        const Index y = top.output + shift.height + i * plan.rows.output_step;
        for (int j = 0; j < plan.m; ++j) {
          const Index x = left.output + shift.width + j * plan.columns.output_step;
          const bool inside = y >= 0 && y < conv.output.height && x >= 0 && x < conv.output.width;
          const Index pixel = (image * conv.output.height + y) * conv.output.width + x;
          pixels[i * plan.m + j] =
              inside ? output + pixel * conv.output_pitch() + channel : nullptr;
        }
      }
      transforms_.output(products, b_.product_stride, &bias_[channel], channels, activation,
                         pixels.data());
      products += b_.product_pitch;
    });
  }

  Blocking b_;
  WinogradTransforms transforms_;
  Multiply multiply_;
  Panels weights_;
  std::vector<float> bias_;
  std::vector<float> zeros_;  // A pixel of padding.
  std::vector<Index> input_rows_;
  std::vector<Index> product_rows_;
  Schedule over_tiles_;
  Schedule over_units_;
};

// A rough time, in the multiplications that it would hold: the products, a transform's worth for
// each transformed element, and reading the weights, which each thread does for every block.
double multiplications(const WinogradPlan& plan, Index threads) {
  const double channels = plan.conv.channels;
  const double outputs = plan.phases() * plan.conv.out_channels;
  const double readings =
      std::max(divide_up(plan.tiles(), 24), std::min(threads, divide_up(plan.tiles(), 6)));
  const double weight_cost =
      channels * outputs * plan.positions() > 500'000 ? 4 + threads / 2.0 : 4;
  return plan.positions() * (plan.tiles() * (channels * outputs + 24 * (channels + outputs)) +
                             weight_cost * readings * channels * outputs);
}

// Those multiplications go at the rate of this config's tile, in vectors that may be part empty.
Work work_of(const Blocking& b, Index threads, Isa isa) {
  constexpr double kShortProducts = 1.1;  // Each is one position deep, and stores all its sums.
  WinogradPlan whole = b.plan;
  whole.conv.channels = b.input_pitch;
  const Index outputs = whole.conv.out_channels = round_up(whole.conv.out_channels, lanes_of(isa));
  const double each = step_operations(isa, 24, outputs, b.tile) / (24.0 * outputs);
  // Weights that the transform has grown past a cache come from memory on every run.
  constexpr Index kCacheBytes = Index{16} << 20;
  const Index plain = 4 * b.plan.conv.terms() * outputs;
  const Index grown = Panels::bytes(isa, b.plan.panel_sizes(isa), b.tile);
  return {.operations = kShortProducts * each * multiplications(whole, threads),
          .bytes = std::fdim(grown, std::max(plain, kCacheBytes)),
          .passes = b.shares_input ? 2 : 1};
}

Space space(const Problem& problem, const CpuDevice& device) {
  const Convolution conv = Convolution::of(problem);
  const std::optional<int> taps = WinogradPlan::taps_of(conv);
  if (!taps) {
    return Space::none(conv.transposed
                           ? "needs one group, no dilation, and a kernel 2 or 3 strides wide"
                           : "needs a 3x3 kernel, stride 1 and one group");
  }
  // Rounding errors come from the whole of a tile, and would be all that such an output holds.
  const auto is_padding = [&](Index Size2::* axis, Index pad) {
    const Index reach = (conv.input.*axis - 1) * conv.stride.*axis + conv.kernel.*axis;
    return pad + conv.output.*axis <= 0 || pad >= reach;
  };
  if (conv.transposed &&
      (is_padding(&Size2::height, conv.pad.top) || is_padding(&Size2::width, conv.pad.left))) {
    return Space::none("needs an output that some input reaches");
  }
  const std::vector<Index> sides =
      *taps == 3 ? std::vector<Index>{2, 3, 4, 6} : std::vector<Index>{3, 4, 5};
  const Index threads = default_threads(problem, device);
  const WinogradPlan best(conv, std::ranges::min(sides, {}, [&](Index m) {
                            return multiplications(WinogradPlan(conv, m), threads);
                          }));
  const Isa isa = device.isa();

  const bool few_tiles = best.tiles() < (conv.channels > 128 ? 24 : 6) * threads;
  const std::vector<Index> block_tiles{12, 24, 48, 96};
  const std::vector<Index> block_panels{1, 2, 4, 8};
  const auto blocking = [=](const Config& c) { return Blocking(conv, c, isa); };

  const auto footprint = [=](const Config& c) {
    const Blocking b = blocking(c);
    return Footprint{staging_bytes(conv) + 4 * b.workspace(),
                     Panels::bytes(isa, b.plan.panel_sizes(isa), b.tile)};
  };

  Space space;
  space.axis("outputs", {sides.begin(), sides.end()}, best.m);
  add_tile_axis(space, isa, 24, conv.out_channels);
  space
      .axis("block_tiles", {block_tiles.begin(), block_tiles.end()},
            weight_floats(best) > 2 * kMostNearWeights ? 48 : 24)
      .axis("block_panels", {block_panels.begin(), block_panels.end()},
            few_tiles && threads > 2 ? 1 : 2)
      .launch_axis("split", {"tiles", "channels", "both"},
                   few_tiles && threads > 1 ? "channels" : "tiles")
      .require("there are no channels to share out",
               [=](const Config& c) {
                 const Blocking b = blocking(c);
                 return b.by_tiles ||
                        (b.plan.phases() * b.chunks > 1 && (b.shares_input || b.threads > 1));
               })
      .require("a smaller block holds all that a thread has",
               [=](const Config& c) {
                 const Blocking b = blocking(c);
                 const Index pieces = b.by_tiles ? c.number("threads") * c.number("grain") : 1;
                 return (c.number("block_tiles") == block_tiles[0] ||
                         c.number("block_tiles") < 2 * divide_up(b.plan.tiles(), pieces)) &&
                        c.number("block_panels") < 2 * b.panels;
               })
      .require("would take more than five times the memory of the layer's own tensors",
               [=, most = std::max<Index>(5 * problem.bytes(), 1 << 20)](const Config& c) {
                 const auto [workspace, weights] = footprint(c);
                 return workspace + weights < most;
               })
      .footprint(footprint)
      .reads_residual()
      .works_within(can_work_within(conv))
      .spreads();
  add_estimate(space, problem, device, [=](const Config& c) {
    return staging_work(conv, isa) + work_of(blocking(c), threads, isa);
  });
  // A piece of only a few tiles reads all the weights for little.
  add_threading(
      space, problem, device, [=](const Config& c) { return blocking(c).units(); },
      few_tiles ? 8 : std::max<Index>(best.tiles() / (block_tiles[0] * threads), 1));
  return space;
}

KernelResult prepare(const Problem& problem, const Config& config, CpuDevice& device,
                     const Constants& constants) {
  const Convolution conv = Convolution::of(problem);
  const Blocking blocking(conv, config, device.isa());
  HONE_ASSIGN(Panels panels, blocking.plan.transform_weights(constants, device, config));
  return with_staging(conv, config, device,
                      std::make_unique<Winograd>(blocking, config, device, std::move(panels),
                                                 bias_as_floats(problem, constants)));
}

}  // namespace

Algorithm winograd_algorithm() { return algorithm(space, prepare); }

}  // namespace hone::internal::cpu
