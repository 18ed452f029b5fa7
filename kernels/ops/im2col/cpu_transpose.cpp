// In NCHW, each column of the output is a shifted row of the input. So a padded band of the input
// is transposed in registers, through a table of where each column starts. With `band=no`, the
// input is read in place and its padding is masked.
#include <algorithm>
#include <array>

#include "kernels/backends/cpu/memory.hpp"
#include "kernels/backends/cpu/schedule.hpp"
#include "kernels/engines/copy/cpu/padded_band.hpp"
#include "kernels/engines/copy/cpu/streamed.hpp"
#include "kernels/ops/im2col/ones.hpp"

namespace hone::internal::im2col {
namespace {

using namespace cpu;

constexpr Index kMostBandElements = 1 << 20;
constexpr Index kTilePixels = 16;
constexpr Index kMostMaskedSide = 11;

struct Blocking {
  Blocking(const Problem& problem, const Config& config, Isa isa)
      : conv(Convolution::of(problem)),
        size(element_bytes(conv.dtype)),
        pitch(problem.output().shape[2]),
        rows(std::min(config.number("block_rows"), conv.output.height)),
        bands(divide_up(conv.output.height, rows)),
        band(conv, conv.channels, rows, conv.output.width, isa, false),
        streams(config.number("stream") != 0),
        pixels(config.number("block_pixels")) {}

  // In elements: the band, and then the pixels that wait to be streamed.
  Index waiting_offset() const { return round_up(band.elements(), kCacheLine); }
  Index scratch_bytes() const {
    return round_up((waiting_offset() + (streams ? pixels * pitch : 0)) * size, kCacheLine);
  }

  Convolution conv;
  Index size;
  Index pitch;
  Index rows;
  Index bands;
  PaddedBand band;
  bool streams;
  Index pixels;  // In one transpose.
};

class Transpose final : public Kernel {
 public:
  Transpose(const Problem& problem, const Config& config, CpuDevice& device)
      : b_(problem, config, device.isa()),
        offsets_(b_.band.offsets(b_.conv.channels)),
        moves_(moves_for(device.isa())),
        schedule_(device, config, b_.conv.batch * b_.bands) {}

  Status run(const Arguments& arguments) override {
    const Convolution& conv = b_.conv;

    schedule_.run([&](Piece piece) {
      std::byte* band = address_of(arguments.workspace) + piece.slot * b_.scratch_bytes();
      b_.band.clear(band);
      for (Index unit = piece.begin; unit < piece.end; ++unit) {
        const Index image = unit / b_.bands;
        const Index top = unit % b_.bands * b_.rows;
        b_.band.fill(address_of(arguments.inputs[0]), image, 0, top, band);
        for (Index row = top; row < std::min(top + b_.rows, conv.output.height); ++row) {
          const Index pixel = (image * conv.output.height + row) * conv.output.width;
          write_row(band, (row - top) * b_.band.row_step(),
                    address_of(arguments.outputs[0]) + pixel * b_.pitch * b_.size);
        }
      }
      if (b_.streams) moves_.fence();
    });
    return {};
  }

 private:
  void write_row(std::byte* band, Index offset, std::byte* output) const {
    const Index width = b_.conv.output.width;
    std::byte* waiting = band + b_.waiting_offset() * b_.size;
    for (Index x = 0; x < width; x += b_.pixels) {
      const Index count = std::min(b_.pixels, width - x);
      std::byte* to = output + x * b_.pitch * b_.size;
      std::byte* rows = b_.streams ? waiting : to;
      moves_.collect(b_.size, band + (offset + x) * b_.size, offsets_.data(), b_.conv.terms(),
                     count, rows, b_.pitch);
      if (b_.pitch > b_.conv.terms()) append_ones(b_.conv.dtype, rows, count, b_.pitch);
      if (b_.streams) moves_.stream(waiting, to, count * b_.pitch * b_.size);
    }
  }

  Blocking b_;
  std::vector<Index> offsets_;
  Moves moves_;
  Schedule schedule_;
};

// Where the output is as wide as the input, tiles run on from one row to the next.
Index line_pixels(const Convolution& conv) {
  return conv.output.width == conv.input.width && conv.stride.height == 1 ? conv.output.area()
                                                                          : conv.output.width;
}

Index tiles_of(const Convolution& conv) {
  return conv.batch * conv.output.area() / line_pixels(conv) *
         divide_up(line_pixels(conv), kTilePixels);
}

class InPlace final : public Kernel {
 public:
  InPlace(const Problem& problem, const Config& config, CpuDevice& device)
      : conv_(Convolution::of(problem)),
        pitch_(problem.output().shape[2]),
        moves_(moves_for(device.isa())),
        schedule_(device, config, tiles_of(conv_)) {
    for (Index term = 0; term < conv_.terms(); ++term) {
      const Index tap = term % conv_.kernel.area();
      offsets_.push_back(term / conv_.kernel.area() * conv_.input.area() +
                         tap / conv_.kernel.width * conv_.dilation.height * conv_.input.width +
                         tap % conv_.kernel.width * conv_.dilation.width);
    }
  }

  Status run(const Arguments& arguments) override {
    const Index line = line_pixels(conv_);
    schedule_.run([&](Piece piece) {
      for_each_stretch(
          piece, divide_up(line, kTilePixels), [&](Index outer, Index first, Index last) {
            for (Index at = first * kTilePixels; at < last * kTilePixels; at += kTilePixels) {
              write_tile(arguments, outer * line + at, std::min(kTilePixels, line - at));
            }
          });
    });
    return {};
  }

 private:
  void write_tile(const Arguments& arguments, Index pixel, Index count) const {
    const Index top =
        pixel % conv_.output.area() / conv_.output.width * conv_.stride.height - conv_.pad.top;
    const Index column = pixel % conv_.output.width;
    // The pixels for which each row and each column of the kernel is inside the input.
    std::array<std::uint16_t, kMostMaskedSide> rows{};
    std::array<std::uint16_t, kMostMaskedSide> columns{};
    for (Index done = 0, y = top, x = column; done < count;
         done += conv_.output.width - x, x = 0, ++y) {
      const Index length = std::min(count - done, conv_.output.width - x);
      const auto bits = [&](Index first, Index last) {
        return ((1 << std::clamp<Index>(last, 0, length)) -
                (1 << std::clamp<Index>(first, 0, length)))
               << done;
      };
      for (Index i = 0, at = y; i < conv_.kernel.height; ++i, at += conv_.dilation.height) {
        rows[i] |= at >= 0 && at < conv_.input.height ? bits(0, length) : 0;
      }
      for (Index i = 0, at = x - conv_.pad.left; i < conv_.kernel.width;
           ++i, at += conv_.dilation.width) {
        columns[i] |= bits(-at, conv_.input.width - at);
      }
    }
    std::array<std::uint16_t, kMostMaskedSide * kMostMaskedSide + kTilePixels> masks;
    Index taps = 0;
    for (Index i = 0; i < conv_.kernel.height; ++i) {
      for (Index j = 0; j < conv_.kernel.width; ++j) masks[taps++] = rows[i] & columns[j];
    }
    for (Index i = 0; i < kTilePixels; ++i) masks[taps + i] = masks[i];
    const Index start = pixel / conv_.output.area() * conv_.channels * conv_.input.area() +
                        top * conv_.input.width + column - conv_.pad.left;
    std::byte* output = address_of(arguments.outputs[0]) + 4 * pixel * pitch_;
    moves_.collect_masked(address_of(arguments.inputs[0]) + 4 * start, offsets_.data(),
                          masks.data(), taps, conv_.terms(), count, output, pitch_);
    if (pitch_ > conv_.terms()) append_ones(conv_.dtype, output, count, pitch_);
  }

  Convolution conv_;
  Index pitch_;
  std::vector<Index> offsets_;
  Moves moves_;
  Schedule schedule_;
};

Space space(const Problem& problem, const CpuDevice& device) {
  if (problem.layout() != Layout::nchw) return Space::none("needs NCHW");
  const Convolution conv = Convolution::of(problem);
  const auto blocking = [problem, isa = device.isa()](const Config& c) {
    return Blocking(problem, c, isa);
  };
  Space space;
  if (device.isa() == Isa::avx512 && element_bytes(conv.dtype) == 4 && conv.stride.width == 1 &&
      std::max(conv.kernel.height, conv.kernel.width) <= kMostMaskedSide) {
    space.axis("band", {"no", "yes"}, streams_by_default(problem.output().bytes()) ? "yes" : "no");
  }
  space.axis("block_rows", up_to(conv.output.height, {1, 2, 4, 8, 16}), 4);
  space.axis("block_pixels", up_to(conv.output.width, {8, 16, 32, 64}), 64);
  add_stream_axis(space, device.isa(), problem.output().bytes());
  const auto is_in_place = [](const Config& c) { return c.word("band") == "no"; };
  space
      .require("with no band there are no blocks, and nothing to stream",
               [=](const Config& c) {
                 return !is_in_place(c) ||
                        (c.number("stream") == 0 &&
                         c.number("block_rows") >= std::min<Index>(conv.output.height, 4) &&
                         c.number("block_rows") <= 4 &&
                         c.number("block_pixels") >= std::min<Index>(conv.output.width, 64));
               })
      .require("a band of the input must fit in cache",
               [=](const Config& c) {
                 return is_in_place(c) || std::max(blocking(c).band.elements(),
                                                   conv.stride.height) <= kMostBandElements;
               })
      .footprint([=](const Config& c) {
        return Footprint{is_in_place(c) ? 0 : blocking(c).scratch_bytes() * c.number("threads")};
      });
  const Work work{copying(device.isa(), problem.input().elements()) +
                  transposing(device.isa(), problem.output().elements())};
  add_estimate(space, problem, device, [work](const Config&) { return work; });
  add_threading(space, problem, device, [=](const Config& c) {
    return is_in_place(c) ? tiles_of(conv)
                          : conv.batch * divide_up(conv.output.height, c.number("block_rows"));
  });
  return space;
}

}  // namespace

Algorithm cpu_transpose() {
  return algorithm(
      space, [](const Problem& problem, const Config& config, CpuDevice& device, const Constants&) {
        return config.word("band") == "no" ? make_kernel<InPlace>(problem, config, device)
                                           : make_kernel<Transpose>(problem, config, device);
      });
}

}  // namespace hone::internal::im2col
