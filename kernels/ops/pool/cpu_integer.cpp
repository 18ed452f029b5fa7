// A quantised pool, one window at a time, with vectors along the channels.
#include "kernels/backends/cpu/memory.hpp"
#include "kernels/engines/copy/cpu/channels_last.hpp"
#include "kernels/engines/reduction/cpu/simd/byte_windows.hpp"
#include "kernels/geometry/pooling.hpp"

namespace hone::internal::pool {
namespace {

using namespace cpu;

constexpr Index kBlockChannels = 256;

// A unit is a row of the output, for a block of channels.
Index window_units(const Pooling& p) {
  return p.planes * p.output.height * divide_up(p.depth, kBlockChannels);
}

class IntegerWindows final : public Kernel {
 public:
  IntegerWindows(const Problem& problem, const Config& config, CpuDevice& device,
                 const Quantisation& q)
      : p_(Pooling::of(problem, Layout::nhwc)),
        input_pitch_(std::max(p_.depth, problem.input().within)),
        zero_point_(q.zero_point.value_or(0)),
        windows_{.tap_steps = {p_.dilation.height * p_.input.width * input_pitch_,
                               p_.dilation.width * input_pitch_},
                 .flip = flip_to_unsigned(problem.dtype()),
                 .from_step = p_.stride.width * input_pitch_,
                 .to_step = std::max(p_.depth, problem.output().within),
                 .factor = p_.is_max ? 0 : q.factors[0]},
        epilogue_(problem, q, device.info()),
        reduce_(reduce_bytes_for(device.isa(), p_.is_max)),
        schedule_(device, config, window_units(p_)) {}

  Status run(const Arguments& arguments) override {
    schedule_.run([&](Piece piece) {
      for_each_stretch(piece, divide_up(p_.depth, kBlockChannels),
                       [&](Index line, Index a, Index b) {
                         reduce_line(arguments, line, a * kBlockChannels,
                                     std::min(b * kBlockChannels, p_.depth));
                       });
    });
    return {};
  }

 private:
  void reduce_line(const Arguments& arguments, Index line, Index channel, Index end) const {
    const Pooling::Span rows = p_.rows(line % p_.output.height);
    const Index top = line / p_.output.height * p_.input.height + rows.first;
    ByteWindows w = windows_;
    w.channels = end - channel;
    for (Index x = 0; x < p_.output.width; x += w.count) {
      // The windows that lie inside the image go together.
      const Pooling::Span columns = p_.columns(x);
      const Index room = p_.input.width - p_.extent().width - columns.first;
      w.count = columns.count < p_.kernel.width
                    ? 1
                    : std::min(room / p_.stride.width + 1, p_.output.width - x);
      w.corner = bytes_of(arguments.inputs[0]) +
                 (top * p_.input.width + columns.first) * input_pitch_ + channel;
      w.taps = {rows.count, columns.count};
      w.to = bytes_of(arguments.outputs[0]) + (line * p_.output.width + x) * w.to_step + channel;
      w.surplus = static_cast<std::int32_t>(w.taps.area() * zero_point_);
      w.factor = windows_.factor / static_cast<float>(p_.divisor(w.taps.area()));
      reduce_(w, epilogue_);
    }
  }

  Pooling p_;
  Index input_pitch_;
  Index zero_point_;
  ByteWindows windows_;  // What all of them share.
  ByteEpilogue epilogue_;
  ReduceBytes reduce_;
  Schedule schedule_;
};

Space integer_space(const Problem& problem, const CpuDevice& device) {
  Space space;
  space
      .footprint([bytes = channels_last_bytes(problem)](const Config&) { return Footprint{bytes}; })
      .works_within();
  add_threading(
      space, problem, device,
      [units = window_units(Pooling::of(problem, Layout::nhwc))](const Config&) { return units; });
  return space;
}

KernelResult prepare_integer(const Problem& problem, const Config& config, CpuDevice& device,
                             const Constants& constants) {
  return in_channels_last(problem, config, device,
                          std::make_unique<IntegerWindows>(problem, config, device,
                                                           quantisation_of(problem, constants)),
                          0);
}

}  // namespace

Algorithm cpu_integer() { return quantised(algorithm(integer_space, prepare_integer)); }

}  // namespace hone::internal::pool
