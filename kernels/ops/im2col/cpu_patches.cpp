// A block of the output's rows at a time. In NHWC a tap is a run of channels, and each row is
// joined from those in order. It serves NCHW too, with no workspace, but there an element at a
// time.
#include <array>

#include "kernels/backends/cpu/memory.hpp"
#include "kernels/backends/cpu/schedule.hpp"
#include "kernels/engines/copy/cpu/simd/joins.hpp"
#include "kernels/engines/copy/cpu/simd/moves.hpp"
#include "kernels/engines/copy/cpu/streamed.hpp"
#include "kernels/geometry/patches.hpp"
#include "kernels/ops/im2col/ones.hpp"

namespace hone::internal::im2col {
namespace {

using namespace cpu;

Index blocks_of(const Problem& problem, const Config& config) {
  return divide_up(problem.output().shape[1], config.number("block_pixels"));
}

Index row_bytes(const Problem& problem) {
  return problem.output().shape[2] * element_bytes(problem.dtype());
}

Index scratch_bytes(const Problem& problem, const Config& config) {
  const Index bytes = config.number("block_pixels") * row_bytes(problem);
  return config.number("stream") * round_up(bytes, kCacheLine);
}

class Patches final : public Kernel {
 public:
  Patches(const Problem& problem, const Config& config, CpuDevice& device)
      : conv_(with_long_rows(Convolution::of(problem))),
        from_(strides_of(conv_.input_shape(), conv_.layout)),
        size_(element_bytes(conv_.dtype)),
        pitch_(problem.output().shape[2]),
        block_pixels_(config.number("block_pixels")),
        blocks_(blocks_of(problem, config)),
        scratch_(scratch_bytes(problem, config)),
        moves_(moves_for(device.isa())),
        join_(join_for(device.isa())),
        schedule_(device, config, conv_.batch * blocks_) {}

  Status run(const Arguments& arguments) override {
    schedule_.run([&](Piece piece) {
      for (Index unit = piece.begin; unit < piece.end; ++unit) {
        const Index image = unit / blocks_;
        const Index first = unit % blocks_ * block_pixels_;
        const Index last = std::min(first + block_pixels_, conv_.output.area());
        std::byte* output = address_of(arguments.outputs[0]) +
                            (image * conv_.output.area() + first) * pitch_ * size_;
        std::byte* rows =
            scratch_ > 0 ? address_of(arguments.workspace) + piece.slot * scratch_ : output;
        const std::byte* input = address_of(arguments.inputs[0]) + image * from_[0] * size_;
        conv_.layout == Layout::nchw ? write_planar(input, first, last, rows)
                                     : write_pixels(input, first, last, rows);
        if (pitch_ > conv_.terms()) append_ones(conv_.dtype, rows, last - first, pitch_);
        if (scratch_ > 0) moves_.stream(rows, output, (last - first) * pitch_ * size_);
      }
      if (scratch_ > 0) moves_.fence();
    });
    return {};
  }

 private:
  void write_planar(const std::byte* input, Index first, Index last, std::byte* rows) const {
    for (Index tap = 0; tap < conv_.kernel.area(); ++tap) {
      for_each_tap_stretch(conv_, first, last, tap, [&](Index pixel, Index count, Index at) {
        const Box box{{conv_.channels, from_[1], conv_.kernel.area()},
                      {count, conv_.stride.width, pitch_}};
        std::byte* to = rows + ((pixel - first) * pitch_ + tap) * size_;
        at < 0 ? moves_.zero(size_, box, to) : moves_.copy(size_, box, input + at * size_, to);
      });
    }
  }

  // The pixels of a row whose kernels lie within the input's width go together, and others alone.
  void write_pixels(const std::byte* input, Index first, Index last, std::byte* rows) const {
    const Index reach = (conv_.kernel.width - 1) * conv_.dilation.width;
    for_each_stretch({first, last}, conv_.output.width, [&](Index row, Index x, Index end) {
      for (Index count = 0; x < end; x += count) {
        const Index left = x * conv_.stride.width - conv_.pad.left;
        const Index room = left < 0 ? 0 : conv_.input.width - left - reach;
        count = std::clamp<Index>(divide_up(room, conv_.stride.width), 1, end - x);
        join_taps(input, row * conv_.stride.height - conv_.pad.top, left, count,
                  rows + (row * conv_.output.width + x - first) * pitch_ * size_);
      }
    });
  }

  void join_taps(const std::byte* input, Index top, Index left, Index pixels, std::byte* to) const {
    const Index bytes = conv_.channels * size_;
    std::array<JoinedRun, 32> runs;
    std::size_t count = 0;
    const auto flush = [&] {
      join_({runs.data(), count}, pixels, to, pitch_ * size_, false);
      for (const JoinedRun& run : std::span(runs).first(std::exchange(count, 0))) to += run.bytes;
    };
    const std::byte* follows = nullptr;  // The source that would lengthen the last run.
    for (Index i = 0, y = top; i < conv_.kernel.height; ++i, y += conv_.dilation.height) {
      for (Index j = 0, x = left; j < conv_.kernel.width; ++j, x += conv_.dilation.width) {
        const bool is_inside = y >= 0 && y < conv_.input.height && x >= 0 && x < conv_.input.width;
        const std::byte* source = is_inside ? input + (y * conv_.input.width + x) * bytes : nullptr;
        if (count == 0 || source != follows) {
          if (count == runs.size()) flush();
          runs[count++] = {source, conv_.stride.width * bytes, 0};
        }
        runs[count - 1].bytes += bytes;
        follows = is_inside ? source + bytes : nullptr;
      }
    }
    flush();
  }

  Convolution conv_;
  Shape from_;
  Index size_;  // Of an element.
  Index pitch_;
  Index block_pixels_;
  Index blocks_;
  Index scratch_;
  Moves moves_;
  Join join_;
  Schedule schedule_;
};

Space space(const Problem& problem, const CpuDevice& device) {
  Space space;
  // Rows that are passed over again should stay in the first-level cache.
  const bool is_written_once =
      problem.layout() == Layout::nhwc && !streams_by_default(problem.output().bytes());
  space.axis("block_pixels", up_to(problem.output().shape[1], {4, 8, 16, 32, 64, 256}),
             (is_written_once ? 65536 : 24576) / row_bytes(problem));
  add_stream_axis(space, device.isa(), problem.output().bytes());
  space.footprint(
      [=](const Config& c) { return Footprint{scratch_bytes(problem, c) * c.number("threads")}; });
  // An element that moves alone has its own addresses and its own turn of a loop.
  const double elements = problem.output().elements();
  const Work work{problem.layout() == Layout::nchw ? 2 * copying(Isa::scalar, elements)
                                                   : copying(device.isa(), elements)};
  add_estimate(space, problem, device, [work](const Config&) { return work; });
  add_threading(space, problem, device,
                [=](const Config& c) { return problem.output().shape[0] * blocks_of(problem, c); });
  return space;
}

}  // namespace

Algorithm cpu_patches() {
  return algorithm(
      space, [](const Problem& problem, const Config& config, CpuDevice& device, const Constants&) {
        return make_kernel<Patches>(problem, config, device);
      });
}

}  // namespace hone::internal::im2col
