// Two passes over blocks of each image. The first product is linear, so the first pass applies it
// to each block's share of the means. The second adds up those shares, and scales its block.
//
// Blocks of pixels suit a large image. Blocks of channels share out the weights too.
#include <algorithm>

#include "kernels/backends/cpu/memory.hpp"
#include "kernels/backends/cpu/schedule.hpp"
#include "kernels/engines/copy/cpu/simd/moves.hpp"
#include "kernels/engines/pointwise/cpu/simd/interpreter.hpp"
#include "kernels/engines/reduction/cpu/simd/rows.hpp"
#include "kernels/geometry/excitation.hpp"

namespace hone::internal::squeeze_excite {
namespace {

using namespace cpu;

constexpr Index kChannelStep = 16;
constexpr Index kLegPixels = 1024;   // Summed apart, so that a long sum doesn't drift.
constexpr Index kStagedPixels = 64;  // Converted at a time, from any other form than NHWC in f32.

struct Blocks {
  Blocks(const Problem& problem, const Config& config)
      : e(Excitation::of(problem)),
        is_planar(problem.layout() == Layout::nchw && e.pixels > 1),
        is_staged(is_planar || problem.dtype() != DataType::f32),
        channels(e.channels),
        pixels(e.pixels) {
    const Index wanted = divide_up(config.number("threads") * config.number("grain"), e.batch);
    if (config.word("split") == "pixels") {
      pixels = divide_up(e.pixels, wanted);
    } else {
      channels = std::min(round_up(divide_up(e.channels, wanted), kChannelStep), e.channels);
    }
  }

  Index columns() const { return divide_up(e.channels, channels); }
  Index count() const { return columns() * divide_up(e.pixels, pixels); }  // In one image.

  // The workspace has each block's share of the hidden sums, and then each thread's scratch.
  Index share_floats() const { return slot_floats(e.hidden); }
  Index line_floats() const { return slot_floats(std::max(channels, e.hidden)); }
  Index scratch_floats() const { return line_floats() * (2 + (is_staged ? kStagedPixels : 0)); }
  Index workspace_floats(Index threads) const {
    return e.batch * count() * share_floats() + threads * scratch_floats();
  }

  Excitation e;
  bool is_planar;
  bool is_staged;
  Index channels;  // Of a block, like the pixels.
  Index pixels;
};

class Excite final : public Kernel {
 public:
  Excite(const Problem& problem, const Config& config, CpuDevice& device,
         const Constants& constants)
      : blocks_(problem, config),
        dtype_(problem.dtype()),
        reduce_(blocks_.e.channels * blocks_.e.hidden),
        expand_(reduce_.size()),
        reduce_bias_(as_floats(problem, constants, Excitation::kReduceBias)),
        expand_bias_(as_floats(problem, constants, Excitation::kExpandBias)),
        loops_(row_loops_for(device.isa())),
        moves_(moves_for(device.isa())),
        interpreter_(interpreter_for(device.isa())),
        schedule_(device, config, blocks_.e.batch * blocks_.count()) {
    const Excitation& e = blocks_.e;
    const std::vector<float> reduce = as_floats(problem, constants, Excitation::kReduce);
    const std::vector<float> expand = as_floats(problem, constants, Excitation::kExpand);
    for (Index channel = 0; channel < e.channels; ++channel) {
      const Index first = channel - channel % blocks_.channels;
      const Index width = std::min(blocks_.channels, e.channels - first);
      for (Index unit = 0; unit < e.hidden; ++unit) {
        reduce_[channel * e.hidden + unit] = reduce[e.reduce_index(channel, unit)];
        expand_[first * e.hidden + unit * width + channel - first] =
            expand[e.expand_index(unit, channel)];
      }
    }
  }

  Status run(const Arguments& arguments) override {
    for (const auto pass : {&Excite::squeeze, &Excite::excite}) {
      schedule_.run([&](Piece piece) {
        for (Index unit = piece.begin; unit < piece.end; ++unit) {
          (this->*pass)(block_at(unit, piece.slot, arguments));
        }
      });
    }
    return {};
  }

 private:
  struct Block {
    Index first_channel;
    Index channels;
    Index pixels;
    const std::byte* input;
    std::byte* output;
    float* shares;  // Of its image.
    float* share;
    std::array<float*, 2> lines;
    float* tile;
  };

  Index channel_stride() const { return blocks_.is_planar ? blocks_.e.pixels : 1; }
  Index pixel_stride() const { return blocks_.is_planar ? 1 : blocks_.e.channels; }
  Index pixel_bytes() const { return pixel_stride() * element_bytes(dtype_); }

  Block block_at(Index unit, int slot, const Arguments& arguments) const {
    const Excitation& e = blocks_.e;
    const Index image = unit / blocks_.count();
    const Index channel = unit % blocks_.columns() * blocks_.channels;
    const Index pixel = unit % blocks_.count() / blocks_.columns() * blocks_.pixels;
    const Index offset =
        (image * e.channels * e.pixels + channel * channel_stride() + pixel * pixel_stride()) *
        element_bytes(dtype_);
    float* const workspace = floats_of(arguments.workspace);
    float* const scratch = workspace + blocks_.workspace_floats(slot);
    return {channel,
            std::min(blocks_.channels, e.channels - channel),
            std::min(blocks_.pixels, e.pixels - pixel),
            address_of(arguments.inputs[0]) + offset,
            address_of(arguments.outputs[0]) + offset,
            workspace + image * blocks_.count() * blocks_.share_floats(),
            workspace + unit * blocks_.share_floats(),
            {scratch, scratch + blocks_.line_floats()},
            scratch + 2 * blocks_.line_floats()};
  }

  // Some of the block's pixels from `first` on, in place or in its tile.
  RowSpan rows_from(const Block& block, Index first) const {
    const Index rows =
        std::min(blocks_.is_staged ? kStagedPixels : kLegPixels, block.pixels - first);
    const std::byte* const from = block.input + first * pixel_bytes();
    if (!blocks_.is_staged) {
      return {reinterpret_cast<const float*>(from), rows, block.channels, pixel_stride()};
    }
    moves_.to_floats(
        dtype_, {{block.channels, channel_stride(), 1}, {rows, pixel_stride(), block.channels}},
        from, block.tile);
    return {block.tile, rows, block.channels, block.channels};
  }

  void squeeze(const Block& block) const {
    const Excitation& e = blocks_.e;
    const auto [means, leg] = block.lines;
    const float share = 1 / static_cast<float>(e.pixels);
    std::fill_n(means, block.channels, 0.0F);
    for (Index first = 0; first < block.pixels;) {
      std::fill_n(leg, block.channels, 0.0F);
      for (const Index end = std::min(first + kLegPixels, block.pixels); first < end;) {
        const RowSpan rows = rows_from(block, first);
        loops_.add(rows, nullptr, leg);
        first += rows.rows;
      }
      loops_.add({leg, 1, block.channels, 0}, &share, means);
    }
    std::fill_n(block.share, e.hidden, 0.0F);
    loops_.add({&reduce_[block.first_channel * e.hidden], block.channels, e.hidden, e.hidden},
               means, block.share);
  }

  void excite(const Block& block) const {
    const Excitation& e = blocks_.e;
    const auto [hidden, gates] = block.lines;
    std::ranges::copy(reduce_bias_, hidden);
    loops_.add({block.shares, blocks_.count(), e.hidden, blocks_.share_floats()}, nullptr, hidden);
    interpreter_.activate(hidden, hidden, e.hidden, e.inner);
    std::copy_n(&expand_bias_[block.first_channel], block.channels, gates);
    loops_.add({&expand_[block.first_channel * e.hidden], e.hidden, block.channels, block.channels},
               hidden, gates);
    interpreter_.activate(gates, gates, block.channels, e.gate);
    for (Index first = 0; first < block.pixels;) {
      const RowSpan rows = rows_from(block, first);
      std::byte* const to = block.output + first * pixel_bytes();
      first += rows.rows;
      loops_.scale(rows, gates, blocks_.is_staged ? block.tile : reinterpret_cast<float*>(to));
      if (!blocks_.is_staged) continue;
      Box box{{block.channels, 1, channel_stride()}, {rows.rows, block.channels, pixel_stride()}};
      if (blocks_.is_planar) std::swap(box.columns, box.rows);
      moves_.from_floats(dtype_, box, block.tile, to);
    }
  }

  Blocks blocks_;
  DataType dtype_;
  std::vector<float> reduce_;  // A row of hidden units for each channel.
  std::vector<float> expand_;  // For each block's channels, a row of them for each hidden unit.
  std::vector<float> reduce_bias_;
  std::vector<float> expand_bias_;
  RowLoops loops_;
  Moves moves_;
  Interpreter interpreter_;
  Schedule schedule_;
};

Space space(const Problem& problem, const CpuDevice& device) {
  const Excitation e = Excitation::of(problem);
  const bool has_many_pixels = e.pixels > 4 * e.hidden * default_threads(problem, device);
  Space configs;
  configs.launch_axis("split", {"pixels", "channels"}, has_many_pixels ? "pixels" : "channels");
  add_threading(configs, problem, device, [e](const Config& config) {
    const bool by_pixels = config.word("split") == "pixels";
    return e.batch * (by_pixels ? e.pixels : divide_up(e.channels, kChannelStep));
  });
  add_estimate(configs, problem, device, [problem, isa = device.isa()](const Config& config) {
    const Blocks blocks(problem, config);
    const double elements = problem.input().elements();
    const double weights =
        2.0 * blocks.e.batch * blocks.count() * blocks.channels * blocks.e.hidden;
    const double staging = blocks.is_staged ? 3 * transposing(isa, elements) : 0;
    return Work{.operations = copying(isa, elements + weights / 2) + staging, .passes = 2};
  });
  return configs.footprint([problem](const Config& config) {
    const Blocks blocks(problem, config);
    const Excitation& own = blocks.e;
    return Footprint{4 * blocks.workspace_floats(config.number("threads")),
                     4 * (2 * own.channels * own.hidden + own.channels + own.hidden)};
  });
}

}  // namespace

Algorithm cpu_blocks() {
  return algorithm(space, [](const Problem& problem, const Config& config, CpuDevice& device,
                             const Constants& constants) {
    return make_kernel<Excite>(problem, config, device, constants);
  });
}

}  // namespace hone::internal::squeeze_excite
