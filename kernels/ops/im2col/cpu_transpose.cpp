// In NCHW, each column of the output is a shifted row of the input. So a padded band of the input
// is transposed in registers, through a table of where each column starts.
#include <algorithm>

#include "kernels/backends/cpu/memory.hpp"
#include "kernels/backends/cpu/schedule.hpp"
#include "kernels/engines/copy/cpu/padded_band.hpp"
#include "kernels/engines/copy/cpu/streamed.hpp"
#include "kernels/ops/im2col/ones.hpp"

namespace hone::internal::im2col {
namespace {

using namespace cpu;

constexpr Index kMostBandElements = 1 << 20;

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

Space space(const Problem& problem, const CpuDevice& device) {
  if (problem.layout() != Layout::nchw) return Space::none("needs NCHW");
  const Convolution conv = Convolution::of(problem);
  const auto blocking = [problem, isa = device.isa()](const Config& c) {
    return Blocking(problem, c, isa);
  };
  Space space;
  space.axis("block_rows", up_to(conv.output.height, {1, 2, 4, 8, 16}), 4);
  space.axis("block_pixels", up_to(conv.output.width, {8, 16, 32, 64}), 64);
  add_stream_axis(space, device.isa(), problem.output().bytes());
  space
      .require("a band of the input must fit in cache",
               [=](const Config& c) {
                 return std::max(blocking(c).band.elements(), conv.stride.height) <=
                        kMostBandElements;
               })
      .footprint([=](const Config& c) {
        return Footprint{blocking(c).scratch_bytes() * c.number("threads")};
      });
  const Work work{copying(device.isa(), problem.input().elements()) +
                  transposing(device.isa(), problem.output().elements())};
  add_estimate(space, problem, device, [work](const Config&) { return work; });
  add_threading(space, problem, device, [=](const Config& c) {
    return conv.batch * divide_up(conv.output.height, c.number("block_rows"));
  });
  return space;
}

}  // namespace

Algorithm cpu_transpose() {
  return algorithm(
      space, [](const Problem& problem, const Config& config, CpuDevice& device, const Constants&) {
        return make_kernel<Transpose>(problem, config, device);
      });
}

}  // namespace hone::internal::im2col
