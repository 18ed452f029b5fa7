#include "kernels/engines/product/cpu/depthwise.hpp"

#include <algorithm>

#include "kernels/engines/product/cpu/simd/direct.hpp"
#include "kernels/engines/product/cpu/staging.hpp"
#include "kernels/geometry/tap_runs.hpp"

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
        by_rows_(config.word("split") == "rows"),
        slides_(config.word("method") == "slide"),
        kernels_(direct_kernels(device.isa())),
        weights_(std::move(weights)),
        row_runs_(row_runs(conv)),
        column_runs_(column_runs(conv)),
        schedule_(device, config, conv.batch * conv.output.height * blocks_) {
    for (const TapRun& run : row_runs_) {
      for (Index i = 0; i < run.count; ++i) {
        rows_.push_back({&run, run.input + i * run.input_step, run.output + i * run.output_step});
      }
    }
    // Under dilation, rows that share their input follow each other.
    const Index dilation = conv.stride.height == 1 ? conv.dilation.height : 1;
    std::ranges::sort(rows_, {},
                      [&](const Row& row) { return std::pair(row.output % dilation, row.output); });
  }

  void run(const float* input, float* output, float* /*workspace*/,
           const Epilogue& activation) const override {
    const Index rows = conv_.batch * conv_.output.height;
    schedule_.run([&](Piece piece) {
      for_each_column(piece, rows, blocks_, by_rows_, [&](Index block, Index first, Index last) {
        for (Index row = first; row < last; ++row) compute(input, output, row, block, activation);
      });
    });
  }

 private:
  struct Row {
    const TapRun* run;
    Index input;
    Index output;
  };

  void compute(const float* input, float* output, Index index, Index block,
               const Epilogue& activation) const {
    const Index channels = conv_.channels;
    const Index pitch = weight_pitch(conv_);
    // Blocks start on cache lines, and the last takes the odd channels.
    const auto edge = [&](Index i) {
      return i == blocks_ ? channels : channels / 16 * i / blocks_ * 16;
    };
    const Index channel = edge(block);
    const Index image = index / conv_.output.height;
    const Row& row = rows_[index % conv_.output.height];
    const float* bias = weights_->floats() + channel;
    const DepthwiseRun whole{
        .input = input + (image * conv_.input.height + row.input) * conv_.input.width * channels +
                 channel,
        .output = output +
                  (image * conv_.output.height + row.output) * conv_.output.width * channels +
                  channel,
        .channels = edge(block + 1) - channel,
        .weights = bias + (1 + row.run->tap * conv_.kernel.width) * pitch,
        .bias = bias,
        .rows = {row.run->taps, row.run->tap_input_step * conv_.input.width * channels,
                 row.run->tap_step * conv_.kernel.width * pitch},
        .activation = activation};
    if (slides_ && row.run->taps > 0) return slide(whole);
    for (const TapRun& columns : column_runs_) {
      DepthwiseRun run = whole;
      run.input += columns.input * channels;
      run.input_step = columns.input_step * channels;
      run.output += columns.output * channels;
      run.output_step = columns.output_step * channels;
      run.pixels = columns.count;
      run.weights += columns.tap * pitch;
      run.columns = {columns.taps, columns.tap_input_step * channels, columns.tap_step * pitch};
      kernels_.depthwise(run, tile_pixels_);
    }
  }

  void slide(const DepthwiseRun& whole) const {
    const Index dilation = conv_.dilation.width;
    for (Index phase = 0; phase < std::min(dilation, conv_.output.width); ++phase) {
      const Index pixels = divide_up(conv_.output.width - phase, dilation);
      const Index parts = divide_up(pixels, tile_pixels_);
      for (Index part = 0, first = 0; part < parts; ++part) {
        const Index last = pixels * (part + 1) / parts;
        const Index x = phase + first * dilation;
        const Index middle = x - conv_.pad.left + dilation;
        DepthwiseSlide work{whole, middle >= dilation,
                            middle + (last - first) * dilation < conv_.input.width};
        work.run.input += middle * conv_.channels;
        work.run.output += x * conv_.channels;
        work.run.input_step = work.run.output_step = dilation * conv_.channels;
        work.run.pixels = last - first;
        work.run.columns.weight_step = weight_pitch(conv_);
        kernels_.slide(work);
        first = last;
      }
    }
  }

  Convolution conv_;
  Index tile_pixels_;
  Index blocks_;
  bool by_rows_;
  bool slides_;
  DirectKernels kernels_;
  std::unique_ptr<HostBuffer> weights_;
  std::vector<TapRun> row_runs_;
  std::vector<TapRun> column_runs_;
  std::vector<Row> rows_;
  Schedule schedule_;
};

// Sliding loads each input once for each row of the kernel, and a tile once for each tap. Pixels
// that are half a page apart share a few sets of the cache, and each row's loads miss it.
Work work_of(const Convolution& conv, const Config& config, Isa isa) {
  const double vectors =
      1.0 * conv.batch * conv.output.area() * divide_up(conv.channels, lanes_of(isa));
  const double taps = 1.0 * conv.kernel.area() / (conv.transposed ? conv.stride.area() : 1);
  const double loads = config.word("method") == "slide" ? conv.kernel.height : taps;
  const bool is_far = conv.channels * conv.dilation.width >= 512;
  const double moves = isa == Isa::neon ? conv.kernel.height : 0;  // Of its loads' addresses.
  return {vectors * (taps + loads + moves + (is_far ? 5.0 * conv.kernel.height : 0))};
}

Space space(const Problem& problem, const CpuDevice& device) {
  const Convolution conv = Convolution::of(problem);
  if (!conv.is_depthwise()) return Space::none("needs as many groups as channels, in and out");
  if (conv.terms() > kLongestDirectSum) return Space::none(kSumTooLong);
  if (conv.output.height > kMostRows || most_run_pairs(conv) > kMostRows) {
    return Space::none("has too many rows or edge cases");
  }
  // The rows under the kernel should fit in a quarter of a megabyte.
  const Index reach = (conv.kernel.height - 1) * conv.dilation.height + 1;
  Space space;
  const bool can_slide = !conv.transposed && conv.kernel.width == 3 && conv.kernel.height <= 3 &&
                         conv.stride.width == 1 && conv.channels >= lanes_of(device.isa()) &&
                         std::max(conv.pad.left, conv.pad.right) <= conv.dilation.width;
  space
      .axis("method",
            can_slide ? std::vector<Value>{"slide", "tiles"} : std::vector<Value>{"tiles"})
      .axis("tile_pixels",
            up_to(conv.output.width,
                  can_slide ? std::vector<Index>{4, 8, 16, 32, 64} : std::vector<Index>{4, 8}),
            can_slide ? (conv.channels % 128 == 0 ? 8 : 32) : 4)
      .require("a tile has at most 8 pixels",
               [](const Config& c) {
                 return c.word("method") == "slide" || c.number("tile_pixels") <= 8;
               })
      .axis("block_channels", up_to(conv.channels, {32, 64, 128, 256, 512, 1024}),
            65536 / reach / conv.input.width)
      .launch_axis("split", {"rows", "channels"})
      .require("a split by channels needs several blocks and several threads",
               [=](const Config& c) {
                 return c.word("split") == "rows" ||
                        (channel_blocks(conv, c) > 1 && c.number("threads") > 1);
               })
      .footprint([=](const Config&) { return Footprint{staging_bytes(conv), packed_bytes(conv)}; })
      .reads_residual();
  add_estimate(space, problem, device, [=, isa = device.isa()](const Config& c) {
    return staging_work(conv, isa) + work_of(conv, c, isa);
  });
  add_threading(space, problem, device, [=](const Config& c) {
    return conv.batch * conv.output.height * channel_blocks(conv, c);
  });
  return space;
}

KernelResult prepare(const Problem& problem, const Config& config, CpuDevice& device,
                     const Constants& constants) {
  const Convolution conv = Convolution::of(problem);
  HONE_ASSIGN(std::unique_ptr<HostBuffer> packed, HostBuffer::allocate(packed_bytes(conv)));
  std::fill_n(packed->floats(), packed->bytes() / 4, 0.0F);
  std::ranges::copy(bias_as_floats(problem, constants), packed->floats());
  const std::vector<float> values = weights_as_floats(problem, constants);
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
