// A block of the output's rows at a time, one tap after another. In NHWC a tap is a run of
// channels. It serves NCHW too, with no workspace, but there an element at a time.

#include "kernels/backends/cpu/memory.hpp"
#include "kernels/backends/cpu/schedule.hpp"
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
        pitch_(problem.output().shape[2]),
        block_pixels_(config.number("block_pixels")),
        blocks_(blocks_of(problem, config)),
        scratch_(scratch_bytes(problem, config)),
        moves_(moves_for(device.isa())),
        schedule_(device, config, conv_.batch * blocks_) {}

  Status run(const Arguments& arguments) override {
    const Index size = element_bytes(conv_.dtype);
    schedule_.run([&](Piece piece) {
      for (Index unit = piece.begin; unit < piece.end; ++unit) {
        const Index image = unit / blocks_;
        const Index first = unit % blocks_ * block_pixels_;
        const Index last = std::min(first + block_pixels_, conv_.output.area());
        std::byte* output = address_of(arguments.outputs[0]) +
                            (image * conv_.output.area() + first) * pitch_ * size;
        std::byte* rows =
            scratch_ > 0 ? address_of(arguments.workspace) + piece.slot * scratch_ : output;
        write_rows(address_of(arguments.inputs[0]) + image * from_[0] * size, first, last, rows);
        if (scratch_ > 0) moves_.stream(rows, output, (last - first) * pitch_ * size);
      }
      if (scratch_ > 0) moves_.fence();
    });
    return {};
  }

 private:
  void write_rows(const std::byte* input, Index first, Index last, std::byte* rows) const {
    const Index size = element_bytes(conv_.dtype);
    const bool planar = conv_.layout == Layout::nchw;
    for (Index tap = 0; tap < conv_.kernel.area(); ++tap) {
      for_each_tap_stretch(conv_, first, last, tap, [&](Index pixel, Index count, Index at) {
        const Box box{{conv_.channels, from_[1], planar ? conv_.kernel.area() : 1},
                      {count, conv_.stride.width * from_[3], pitch_}};
        std::byte* to =
            rows + ((pixel - first) * pitch_ + tap * (planar ? 1 : conv_.channels)) * size;
        at < 0 ? moves_.zero(size, box, to)
               : moves_.copy(size, box, input + at * from_[3] * size, to);
      });
    }
    if (pitch_ > conv_.terms()) append_ones(conv_.dtype, rows, last - first, pitch_);
  }

  Convolution conv_;
  Shape from_;
  Index pitch_;
  Index block_pixels_;
  Index blocks_;
  Index scratch_;
  Moves moves_;
  Schedule schedule_;
};

Space space(const Problem& problem, const CpuDevice& device) {
  Space space;
  space.axis("block_pixels", up_to(problem.output().shape[1], {4, 8, 16, 32, 64, 256}),
             24576 / row_bytes(problem));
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
