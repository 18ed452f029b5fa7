// 3x3 depthwise at stride 1, a small block of outputs at a time. It wins when there are so many
// channels that neighbouring pixels lie on different pages. Under dilation, a block's pixels are
// that far apart.
#include <algorithm>
#include <array>

#include "kernels/engines/product/cpu/simd/depthwise_block.hpp"
#include "kernels/engines/product/cpu/staging.hpp"

namespace hone::internal::conv {
namespace {

using namespace cpu;

constexpr Index kMostSide = 1 << 20;

// Each block's first output along an axis, with those that share input next to each other.
std::vector<Index> origins(Index outputs, Index dilation, Index side) {
  std::vector<Index> all;
  for (Index phase = 0; phase < std::min(dilation, outputs); ++phase) {
    for (Index at = phase; at < outputs; at += side * dilation) all.push_back(at);
  }
  return all;
}

Index packed_bytes(const Convolution& conv, Isa isa) {
  return 40 * round_up(conv.channels, lanes_of(isa));
}

class Blocks final : public NhwcKernel {
 public:
  Blocks(const Convolution& conv, const Config& config, CpuDevice& device,
         std::unique_ptr<HostBuffer> weights)
      : conv_(conv),
        rows_(config.number("tile_rows")),
        parts_(divide_up(conv.channels, config.number("block_channels"))),
        kernel_(depthwise_block_for(device.isa(), rows_)),
        weights_(std::move(weights)),
        zeros_(conv.channels),
        tops_(origins(conv.output.height, conv.dilation.height, rows_)),
        lefts_(origins(conv.output.width, conv.dilation.width, kDepthwiseBlockWidth)),
        schedule_(device, config, conv.batch * std::ssize(tops_)) {}

  void run(const float* input, float* output, float* workspace,
           const Epilogue& /*activation*/) const override {
    const auto compute_row = rows_ == 4 ? &Blocks::compute<4> : &Blocks::compute<2>;
    // Parts start on cache lines, and the last takes the odd channels.
    const auto edge = [&](Index i) {
      return i == parts_ ? conv_.channels : conv_.channels / 16 * i / parts_ * 16;
    };
    schedule_.run([&](Piece piece) {
      float* unwanted = workspace + piece.slot * slot_floats(conv_.channels);
      for_each_stretch(piece, std::ssize(tops_), [&](Index image, Index first, Index last) {
        for (Index part = 0; part < parts_; ++part) {
          const Index channel = edge(part);
          for (Index row = first; row < last; ++row) {
            (this->*compute_row)(input + image * conv_.channels * conv_.input.area() + channel,
                                 output + image * conv_.channels * conv_.output.area() + channel,
                                 unwanted, tops_[row], channel, edge(part + 1) - channel);
          }
        }
      });
    });
  }

 private:
  // Lists a block's pixels, with `outside` for those that the tensor lacks.
  template <Index kRows, Index kColumns, typename Pointer>
  std::array<Pointer, kRows * kColumns> list(Pointer tensor, Pointer outside, Size2 sizes,
                                             Size2 origin) const {
    const Index y_step = conv_.dilation.height;
    const Index x_step = conv_.dilation.width;
    const Index channels = conv_.channels;
    const bool is_inside =
        origin.width >= 0 && origin.width + (kColumns - 1) * x_step < sizes.width;
    std::array<Pointer, kRows * kColumns> pixels;
    for (Index i = 0, y = origin.height; i < kRows; ++i, y += y_step) {
      Pointer* row = &pixels[i * kColumns];
      const Index width = y >= 0 && y < sizes.height ? sizes.width : 0;
      if (is_inside && width > 0) {
        const Pointer first = tensor + (y * width + origin.width) * channels;
#pragma GCC unroll 8
        for (Index j = 0; j < kColumns; ++j) row[j] = first + j * x_step * channels;
        continue;
      }
      for (Index j = 0, x = origin.width; j < kColumns; ++j, x += x_step) {
        row[j] = x >= 0 && x < width ? tensor + (y * width + x) * channels : outside;
      }
    }
    return pixels;
  }

  template <Index kRows, Index kColumns = kDepthwiseBlockWidth>
  void compute(const float* input, float* output, float* unwanted, Index top, Index channel,
               Index channels) const {
    for (const Index left : lefts_) {
      const auto inputs = list<kRows + 2, kColumns + 2>(
          input, zeros_.data(), conv_.input, {top - conv_.pad.top, left - conv_.pad.left});
      const auto outputs = list<kRows, kColumns>(output, unwanted, conv_.output, {top, left});
      kernel_(inputs.data(), outputs.data(), channels, weights_->floats() + 10 * channel,
              conv_.activation);
    }
  }

  Convolution conv_;
  Index rows_;
  Index parts_;
  DepthwiseBlock kernel_;
  std::unique_ptr<HostBuffer> weights_;
  std::vector<float> zeros_;  // A pixel of padding.
  std::vector<Index> tops_;
  std::vector<Index> lefts_;
  Schedule schedule_;
};

// A block lists its pixels, and then for each vector loads them and its weights.
Work work_of(const Convolution& conv, Index rows, Isa isa) {
  const auto along = [&](Index Size2::* axis, Index side) {
    const Index phases = std::min(conv.dilation.*axis, conv.output.*axis);
    return 1.0 * phases * divide_up(divide_up(conv.output.*axis, phases), side);
  };
  const double blocks =
      conv.batch * along(&Size2::height, rows) * along(&Size2::width, kDepthwiseBlockWidth);
  const double outputs = rows * kDepthwiseBlockWidth;
  const double inputs = (rows + 2) * (kDepthwiseBlockWidth + 2);
  return {blocks * (2 * (inputs + outputs) +
                    divide_up(conv.channels, lanes_of(isa)) * (9 * outputs + inputs + 10))};
}

Space space(const Problem& problem, const CpuDevice& device) {
  const Convolution conv = Convolution::of(problem);
  const Isa isa = device.isa();
  if (!conv.is_depthwise() || conv.kernel != Size2{3, 3} || conv.stride.area() != 1 ||
      conv.channels < 16) {
    return Space::none("needs a 3x3 depthwise layer of stride 1, with 16 channels or more");
  }
  if (std::max(conv.output.height, conv.output.width) > kMostSide)
    return Space::none("is too long");
  Space space;
  space.axis("tile_rows", up_to(conv.output.height, {2, 4}))
      .axis("block_channels", up_to(conv.channels, {128, 256, 512, 1024}), 32768 / conv.input.width)
      .footprint([=](const Config& c) {
        return Footprint{staging_bytes(conv) + 4 * slot_floats(conv.channels) * c.number("threads"),
                         packed_bytes(conv, isa)};
      });
  add_estimate(space, problem, device, [=](const Config& c) {
    return staging_work(conv, isa) + work_of(conv, c.number("tile_rows"), isa);
  });
  add_threading(space, problem, device, [=](const Config& c) {
    return conv.batch * divide_up(conv.output.height, c.number("tile_rows"));
  });
  return space;
}

KernelResult prepare(const Problem& problem, const Config& config, CpuDevice& device,
                     const Constants& constants) {
  const Convolution conv = Convolution::of(problem);
  const Index lanes = lanes_of(device.isa());
  const std::vector<float> values = weights_as_floats(problem, constants);
  const std::vector<float> bias = bias_as_floats(problem, constants);
  HONE_ASSIGN(std::unique_ptr<HostBuffer> packed,
              HostBuffer::allocate(packed_bytes(conv, device.isa())));
  float* to = packed->floats();
  for (Index next = 0; next < conv.channels; next += lanes) {
    const Index first = std::min(next, conv.channels - lanes);
    for (Index tap = 0; tap < 10; ++tap) {
      for (Index c = first; c < first + lanes; ++c) *to++ = tap < 9 ? values[9 * c + tap] : bias[c];
    }
  }
  return with_staging(conv, config, device,
                      std::make_unique<Blocks>(conv, config, device, std::move(packed)));
}

}  // namespace

Algorithm cpu_blocks() { return algorithm(space, prepare); }

}  // namespace hone::internal::conv
