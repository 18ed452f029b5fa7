#include "kernels/engines/product/cpu/indirect.hpp"

#include <algorithm>
#include <array>

#include "kernels/engines/product/cpu/convolution_panels.hpp"
#include "kernels/engines/product/cpu/half_panels.hpp"
#include "kernels/geometry/tap_runs.hpp"

namespace hone::internal::cpu {
namespace {

constexpr Index kMostBlockPixels = 384;
constexpr Index kMostSegments = 64;
constexpr Index kMostRunPairs = 1 << 20;
constexpr Index kMostNearFloats = 1 << 19;

// Some of the pixels that one row run and one column run share, counted over the whole batch.
struct Block {
  const TapRun* rows;
  const TapRun* columns;
  Index first;
  Index count;
};

struct Offsets {
  std::array<Index, kMostBlockPixels> input;
  std::array<Index, kMostBlockPixels> output;
};

bool multiplies_halves(const Config& config) { return config.word("math") == "f16"; }

Tile tile_of(const Config& config) {
  return multiplies_halves(config) ? Tile{kHalfTileRows, kHalfTileColumns} : Tile::of(config);
}

// For each thread, to widen f16 weights into.
Index widening_floats(const Config& config) {
  return multiplies_halves(config)
             ? 0
             : slot_floats(config.number("block_depth") * Tile::of(config).columns);
}

// `Weights` is Panels or HalfPanels.
template <typename Weights>
class Indirect final : public NhwcKernel {
 public:
  Indirect(const Convolution& conv, const Config& config, CpuDevice& device, Weights panels)
      : conv_(conv),
        tile_(tile_of(config)),
        scratch_floats_(kKeepsHalves ? widening_floats(config) : 0),
        block_depth_(config.number("block_depth")),
        by_pixels_(config.word("split") == "pixels"),
        multiply_(multiply_for(device.core())),
        panels_(std::move(panels)),
        columns_(conv.groups * panels_.panels()),
        row_runs_(row_runs(conv)),
        column_runs_(column_runs(conv)),
        blocks_(cut_blocks(config.number("block_pixels"))),
        schedule_(device, config, std::ssize(blocks_) * columns_,
                  [this](Index unit) { return cost_of(unit); }) {}

  void run(const float* input, float* output, float* workspace,
           const Epilogue& activation) const override {
    schedule_.run([&](Piece piece) {
      Offsets offsets;
      const Block* located = nullptr;
      for (Index unit = piece.begin; unit < piece.end; ++unit) {
        const auto [block, column] = place_of(unit);
        if (block != located) locate(*block, offsets);
        located = block;
        // NOLINTNEXTLINE(clang-analyzer-core.NonNullParamChecker): every unit has a block
        compute(*block, offsets, column, input, output, activation,
                workspace + piece.slot * scratch_floats_);
      }
    });
  }

 private:
  static constexpr bool kKeepsHalves = std::is_same_v<Weights, HalfPanels>;

  void multiply(Product& product, std::span<Segment> segments,
                [[maybe_unused]] float* scratch) const {
    product.segments = segments;
    if constexpr (kKeepsHalves) {
      panels_.multiply(product, segments, scratch);
    } else {
      multiply_(product, tile_.rows);
    }
  }

  std::vector<Block> cut_blocks(Index block_pixels) const {
    std::vector<Block> blocks;
    for (const TapRun& rows : row_runs_) {
      for (const TapRun& columns : column_runs_) {
        const Index pixels = conv_.batch * rows.count * columns.count;
        const Index tiles = divide_up(pixels, tile_.rows);
        const Index count = divide_up(tiles, block_pixels / tile_.rows);
        // The tiles of all the blocks are within one row of each other.
        const auto edge = [&](Index i) { return tiles * i / count * pixels / tiles; };
        for (Index i = 0; i < count; ++i) {
          blocks.push_back({&rows, &columns, edge(i), edge(i + 1) - edge(i)});
        }
      }
    }
    // Neighbours in the image become neighbours in time, and share a thread's cache.
    std::ranges::stable_sort(blocks, {}, [](const Block& block) {
      const Index row = (block.first + block.count / 2) / block.columns->count;
      return std::pair(row / block.rows->count,
                       block.rows->output + row % block.rows->count * block.rows->output_step);
    });
    return blocks;
  }

  std::pair<const Block*, Index> place_of(Index unit) const {
    if (by_pixels_) return {&blocks_[unit / columns_], unit % columns_};
    return {&blocks_[unit % std::ssize(blocks_)], unit / std::ssize(blocks_)};
  }

  double cost_of(Index unit) const {
    const auto [block, column] = place_of(unit);
    Product panel;
    panels_.select(panel, 0, column % panels_.panels());
    const Index depth = block->rows->taps * block->columns->taps * conv_.group_channels();
    return (depth + 8.0) * std::max(block->count, tile_.rows * 2 / 3) * panel.b_stride;
  }

  void locate(const Block& block, Offsets& offsets) const {
    const TapRun& rows = *block.rows;
    const TapRun& columns = *block.columns;
    const Index input_step = columns.input_step * conv_.input_pitch();
    const Index output_step = columns.output_step * conv_.output_pitch();
    Index x = block.first % columns.count;
    Index y = block.first / columns.count % rows.count;
    Index image = block.first / columns.count / rows.count;
    for (Index i = 0; i < block.count; x = 0) {
      const Index input_row = image * conv_.input.height + rows.input + y * rows.input_step;
      const Index output_row = image * conv_.output.height + rows.output + y * rows.output_step;
      const Index input = (input_row * conv_.input.width + columns.input) * conv_.input_pitch();
      const Index output =
          (output_row * conv_.output.width + columns.output) * conv_.output_pitch();
      for (; x < columns.count && i < block.count; ++x, ++i) {
        offsets.input[i] = input + x * input_step;
        offsets.output[i] = output + x * output_step;
      }
      if (++y < rows.count) continue;
      y = 0;
      ++image;
    }
  }

  void compute(const Block& block, const Offsets& offsets, Index column, const float* input,
               float* output, const Epilogue& activation, float* scratch) const {
    const TapRun& rows = *block.rows;
    const TapRun& columns = *block.columns;
    const Index channels = conv_.group_channels();
    const Index group = column / panels_.panels();
    const Index panel = column % panels_.panels();
    Product product{
        .a = input + group * channels,
        .a_rows = offsets.input.data(),
        .c = output + group * conv_.group_outputs() + panel * tile_.columns,
        .c_rows = offsets.output.data(),
        .rows = block.count,
        .start = Product::Start::column_bias,
        .is_far = conv_.batch * conv_.output.area() * conv_.out_channels > kMostNearFloats};
    panels_.select(product, group, panel);

    // Taps that are neighbours in both the input and the weights make one segment.
    const bool joined =
        channels == conv_.input_pitch() && columns.tap_step == 1 && columns.tap_input_step == 1;
    const Index stretches = joined ? std::min<Index>(columns.taps, 1) : columns.taps;
    const Index length = (joined ? columns.taps : 1) * channels;
    const Index depth = rows.taps * columns.taps * channels;
    // Each part of the depth fetches as much of the next panel, and so does each block.
    const std::span<const float> next = panels_.memory_of(group, panel + 1);
    const auto blocks = static_cast<std::size_t>(by_pixels_ ? 1 : blocks_.size());
    const std::size_t share = next.size() / blocks;
    std::span<const float> ahead = next.subspan((&block - blocks_.data()) % blocks * share, share);
    const auto take_ahead = [&](std::size_t count) {
      product.next = ahead.first(std::min(count, ahead.size()));
      ahead = ahead.subspan(product.next.size());
    };
    const Index part =
        depth > block_depth_ ? divide_up(depth, divide_up(depth, block_depth_)) : depth;

    std::array<Segment, kMostSegments> segments;
    std::size_t count = 0;
    Index room = part;
    for (Index y = 0; y < rows.taps; ++y) {
      for (Index x = 0; x < stretches; ++x) {
        const Index a = (y * rows.tap_input_step * conv_.input.width + x * columns.tap_input_step) *
                        conv_.input_pitch();
        const Index b = ((rows.tap + y * rows.tap_step) * conv_.kernel.width + columns.tap +
                         x * columns.tap_step) *
                        channels;
        for (Index done = 0; done < length;) {
          if (room == 0 || count == segments.size()) {
            take_ahead(share * part / std::max<Index>(depth, 1));
            multiply(product, {segments.data(), count}, scratch);
            product.start = Product::Start::accumulate;
            count = 0;
            room = part;
          }
          const Index taken = std::min(length - done, room);
          segments[count++] = {a + done, b + done, taken};
          done += taken;
          room -= taken;
        }
      }
    }
    product.activation = activation;
    take_ahead(share);
    multiply(product, {segments.data(), count}, scratch);
  }

  Convolution conv_;
  Tile tile_;
  Index scratch_floats_;
  Index block_depth_;
  bool by_pixels_;
  Multiply multiply_;
  Weights panels_;
  Index columns_;  // Panels of all the groups.
  std::vector<TapRun> row_runs_;
  std::vector<TapRun> column_runs_;
  std::vector<Block> blocks_;
  Schedule schedule_;
};

// The axis `math`, where the problem and the device have f16 arithmetic. It has one tile.
void add_math_axis(Space& space, const Problem& problem, const CpuDevice& device) {
  if (!problem.allows_half_math() || !device.info().has("fp16")) return;
  space.axis("math", {"f32", "f16"}, "f16")
      .require("f16 arithmetic has a tile of its own, so tile stays at its default",
               [usual = space.axes()[0].preferred](const Config& c) {
                 return !multiplies_halves(c) || c.word("tile") == usual.text();
               });
}

}  // namespace

Space indirect_space(const Problem& problem, const Convolution& conv, const CpuDevice& device,
                     Index workspace, Work staging, bool keeps_halves) {
  if (most_run_pairs(conv) > kMostRunPairs) return Space::none("has too many edge cases or phases");
  const Isa isa = device.isa();
  const Index pixels = conv.batch * conv.output.area();
  const Index phase_pixels = conv.transposed ? divide_up(pixels, conv.stride.area()) : pixels;
  const Index depth = conv.transposed ? divide_up(conv.terms(), conv.stride.area()) : conv.terms();
  const auto blocks = [=, runs = std::min<Index>(most_run_pairs(conv),
                                                 conv.is_pointwise() ? 1 : 4)](const Config& c) {
    return std::max(divide_up(pixels, c.number("block_pixels")), runs);
  };
  const auto panels = [=](const Config& c) {
    return conv.groups * divide_up(conv.group_outputs(), tile_of(c).columns);
  };
  // Whichever of the input and the weights is larger should be read once.
  const bool weights_are_larger =
      conv.terms() * conv.out_channels > conv.batch * conv.input.area() * conv.channels;
  const Index rough_panels = divide_up(conv.out_channels, 3 * lanes_of(isa));
  const Index balanced = pixels * rough_panels / (16 * default_threads(problem, device));
  Space space;
  add_tile_axis(space, isa, phase_pixels, conv.group_outputs());
  if (keeps_halves) add_math_axis(space, problem, device);
  space
      .axis("block_pixels", up_to(phase_pixels, {24, 48, 96, 192, kMostBlockPixels}),
            std::min<Index>(balanced, keeps_halves ? 192 : 96))
      .axis("block_depth", up_to(depth, {256, 512, 1024, 4096}), 1024)
      .launch_axis("split", {"pixels", "channels"}, weights_are_larger ? "channels" : "pixels")
      .require("a split by channels needs several blocks and several panels",
               [=](const Config& c) {
                 return c.word("split") == "pixels" || (blocks(c) > 1 && panels(c) > 1);
               })
      .footprint([=](const Config& c) {
        if (keeps_halves) {
          return Footprint{workspace + 4 * widening_floats(c) * c.number("threads"),
                           HalfPanels::bytes(isa, panel_sizes(conv), tile_of(c))};
        }
        return Footprint{workspace, Panels::bytes(isa, panel_sizes(conv), Tile::of(c))};
      })
      .reads_residual();
  add_threading(space, problem, device, [=](const Config& c) { return blocks(c) * panels(c); });
  add_estimate(space, problem, device, [=](const Config& c) {
    // A deconv's products are those of its inputs, since no tap that falls outside them is taken.
    const Index rows =
        conv.transposed ? std::min(phase_pixels, conv.batch * conv.input.area()) : pixels;
    const Index outputs = conv.group_outputs();
    // Padding is skipped, but the tiles at a narrow edge are short, and gain nothing by that.
    const double share = conv.transposed || conv.dilation.area() == 1 ? 1 : share_of_taps(conv);
    const double products = share * conv.terms() *
                            step_operations(isa, rows, outputs, Tile::of(c)) *
                            (multiplies_halves(c) ? 0.6 : 1);
    // The weights come from afar once for each large block, and again for the edges.
    const Index readings = std::max<Index>(divide_up(pixels, 96), conv.pad == Padding{} ? 1 : 2);
    const double weights = readings * copying(isa, (keeps_halves ? 0.5 : 1) * depth * outputs);
    return staging + Work{conv.groups * (products + weights) + kRowOperations * pixels * panels(c)};
  });
  return space;
}

Result<std::unique_ptr<NhwcKernel>> prepare_indirect(const Problem& problem,
                                                     const Convolution& conv, const Config& config,
                                                     CpuDevice& device,
                                                     const Constants& constants) {
  HONE_ASSIGN(Panels panels, pack_panels(problem, conv, constants, device, config));
  return std::unique_ptr<NhwcKernel>(
      std::make_unique<Indirect<Panels>>(conv, config, device, std::move(panels)));
}

Algorithm indirect_algorithm() {
  return algorithm(
      [](const Problem& problem, const CpuDevice& device) {
        const Convolution conv = Convolution::of(problem);
        return indirect_space(problem, conv, device, staging_bytes(conv),
                              staging_work(conv, device.isa()))
            .works_within(can_work_within(conv));
      },
      [](const Problem& problem, const Config& config, CpuDevice& device,
         const Constants& constants) -> KernelResult {
        const Convolution conv = Convolution::of(problem);
        HONE_ASSIGN(auto kernel, prepare_indirect(problem, conv, config, device, constants));
        return with_staging(conv, config, device, std::move(kernel));
      });
}

Algorithm half_weights_algorithm() {
  return algorithm(
      [](const Problem& problem, const CpuDevice& device) {
        const Convolution conv = Convolution::of(problem);
        if (conv.dtype != DataType::f16 && !problem.allows_half_math())
          return Space::none("needs dtype=f16 or math=f16");
        return indirect_space(problem, conv, device, staging_bytes(conv),
                              staging_work(conv, device.isa()), true)
            .works_within(can_work_within(conv));
      },
      [](const Problem& problem, const Config& config, CpuDevice& device,
         const Constants& constants) -> KernelResult {
        const Convolution conv = Convolution::of(problem);
        HONE_ASSIGN(const Panels panels,
                    pack_panels(problem, conv, constants, device, config, tile_of(config)));
        HONE_ASSIGN(HalfPanels halves, HalfPanels::from(panels, panel_sizes(conv), tile_of(config),
                                                        device.core(), multiplies_halves(config)));
        return with_staging(
            conv, config, device,
            std::make_unique<Indirect<HalfPanels>>(conv, config, device, std::move(halves)));
      });
}

}  // namespace hone::internal::cpu
