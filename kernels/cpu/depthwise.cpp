#include "kernels/cpu/depthwise.hpp"

#include <algorithm>

#include "kernels/cpu/simd/direct.hpp"
#include "kernels/cpu/staging.hpp"
#include "kernels/ops/conv/tap_runs.hpp"

namespace hone::internal::cpu {
namespace {

constexpr Index kMostRows = 1 << 24;

// A row of the bias, and one for each tap.
Index weight_pitch(const Convolution& conv) { return round_up(conv.channels, 16); }
Index packed_bytes(const Convolution& conv) {
  return 4 * weight_pitch(conv) * (conv.kernel.area() + 1);
}

Index channel_blocks(const Convolution& conv, const Config& config) {
  return divide_up(conv.channels, config.number("block_channels"));
}

class Depthwise final : public NhwcKernel {
 public:
  Depthwise(const Convolution& conv, const Config& config, CpuDevice& device,
            std::unique_ptr<HostBuffer> weights)
      : conv_(conv),
        tile_pixels_(config.number("tile_pixels")),
        blocks_(channel_blocks(conv, config)),
        block_channels_(round_up(divide_up(conv.channels, blocks_), 16)),
        by_rows_(config.word("split") == "rows"),
        kernel_(direct_kernels(device.isa()).depthwise),
        weights_(std::move(weights)),
        row_runs_(row_runs(conv)),
        column_runs_(column_runs(conv)),
        rows_(conv.output.height),
        schedule_(device, config, conv.batch * conv.output.height * blocks_) {
    for (const TapRun& run : row_runs_) {
      for (Index i = 0; i < run.count; ++i) {
        rows_[run.output + i * run.output_step] = {&run, run.input + i * run.input_step};
      }
    }
  }

  void run(const float* input, float* output, float* /*workspace*/) const override {
    const Index rows = conv_.batch * conv_.output.height;
    schedule_.run([&](Piece piece) {
      if (!by_rows_) {
        return for_each_stretch(piece, rows, [&](Index block, Index first, Index last) {
          for (Index row = first; row < last; ++row) compute(input, output, row, block);
        });
      }
      for (Index block = 0; block < blocks_; ++block) {
        for (Index row = divide_up(piece.begin - block, blocks_); row * blocks_ + block < piece.end;
             ++row) {
          compute(input, output, row, block);
        }
      }
    });
  }

 private:
  struct Row {
    const TapRun* run;
    Index input;
  };

  void compute(const float* input, float* output, Index row, Index block) const {
    const Index channels = conv_.channels;
    const Index pitch = weight_pitch(conv_);
    const Index channel = block * block_channels_;
    const auto [rows, y] = rows_[row % conv_.output.height];
    const Index input_row = row / conv_.output.height * conv_.input.height + y;
    const float* bias = weights_->floats() + channel;
    for (const TapRun& columns : column_runs_) {
      kernel_(
          {.input = input + (input_row * conv_.input.width + columns.input) * channels + channel,
           .input_step = columns.input_step * channels,
           .output = output + (row * conv_.output.width + columns.output) * channels + channel,
           .output_step = columns.output_step * channels,
           .pixels = columns.count,
           .channels = std::min(block_channels_, channels - channel),
           .weights = bias + (1 + rows->tap * conv_.kernel.width + columns.tap) * pitch,
           .bias = bias,
           .rows = {rows->taps, rows->tap_input_step * conv_.input.width * channels,
                    rows->tap_step * conv_.kernel.width * pitch},
           .columns = {columns.taps, columns.tap_input_step * channels, columns.tap_step * pitch},
           .activation = conv_.activation},
          tile_pixels_);
    }
  }

  Convolution conv_;
  Index tile_pixels_;
  Index blocks_;
  Index block_channels_;
  bool by_rows_;
  void (*kernel_)(const DepthwiseRun&, Index);
  std::unique_ptr<HostBuffer> weights_;
  std::vector<TapRun> row_runs_;
  std::vector<TapRun> column_runs_;
  std::vector<Row> rows_;
  Schedule schedule_;
};

Space space(const Problem& problem, const CpuDevice& device) {
  const Convolution conv = Convolution::of(problem);
  if (!conv.is_depthwise()) return Space::none("needs as many groups as channels, in and out");
  if (conv.output.height > kMostRows || most_run_pairs(conv) > kMostRows) {
    return Space::none("has too many rows or edge cases");
  }
  // The rows under the kernel should fit in a quarter of a megabyte.
  const Index reach = (conv.kernel.height - 1) * conv.dilation.height + 1;
  Space space;
  space.axis("tile_pixels", up_to(conv.output.width, {4, 8}))
      .axis("block_channels", up_to(conv.channels, {32, 64, 128, 256, 512, 1024}),
            65536 / reach / conv.input.width)
      .launch_axis("split", {"rows", "channels"})
      .require("a split by channels needs several blocks and several threads",
               [=](const Config& c) {
                 return c.word("split") == "rows" ||
                        (channel_blocks(conv, c) > 1 && c.number("threads") > 1);
               })
      .footprint([=](const Config&) { return Footprint{staging_bytes(conv), packed_bytes(conv)}; })
      .merit(3);
  add_threading(space, problem, device, [=](const Config& c) {
    return conv.batch * conv.output.height * channel_blocks(conv, c);
  });
  return space;
}

KernelResult prepare(const Problem& problem, const Config& config, CpuDevice& device,
                     const Weights& weights) {
  const Convolution conv = Convolution::of(problem);
  HONE_ASSIGN(std::unique_ptr<HostBuffer> packed, HostBuffer::allocate(packed_bytes(conv)));
  std::fill_n(packed->floats(), packed->bytes() / 4, 0.0F);
  std::ranges::copy(bias_as_floats(problem, weights), packed->floats());
  const std::vector<float> values = weights_as_floats(problem, weights);
  for (Index tap = 0; tap < conv.kernel.area(); ++tap) {
    float* row = packed->floats() + (tap + 1) * weight_pitch(conv);
    for (Index channel = 0; channel < conv.channels; ++channel) {
      row[channel] = values[conv.weight_index(channel, 0, 0, weight_tap(conv, tap))];
    }
  }
  return with_staging(conv, config, device,
                      std::make_unique<Depthwise>(conv, config, device, std::move(packed)));
}

}  // namespace

Algorithm depthwise_algorithm() { return algorithm(space, prepare); }

}  // namespace hone::internal::cpu
