// Depthwise in NCHW, read in place by strips that slide down each plane. A unit is a band of one
// large plane, or a few small planes.
#include <algorithm>

#include "kernels/backends/cpu/memory.hpp"
#include "kernels/backends/cpu/schedule.hpp"
#include "kernels/engines/product/cpu/simd/plane_strips.hpp"
#include "kernels/geometry/convolution.hpp"

namespace hone::internal::conv {
namespace {

using namespace cpu;

constexpr Index kMostBandFloats = 1 << 22;
constexpr Index kLeastUnitFloats = 1024;

Index reach_of(const Convolution& conv) {
  return (conv.kernel.height - 1) * conv.dilation.height + 1;
}

struct Blocking {
  Blocking(const Convolution& conv, Index block_rows, Index tile_planes, Isa isa)
      : rows(std::min(block_rows, conv.output.height)),
        bands(divide_up(conv.output.height, rows)),
        is_paired(tile_planes == 2),
        strips(divide_up(conv.output.width, strip_width(isa, conv.kernel.width, conv.stride.width,
                                                        conv.input.width, is_paired))),
        planes(bands > 1
                   ? 1
                   : std::min(round_up(divide_up(kLeastUnitFloats, conv.input.area()), tile_planes),
                              conv.channels)),
        blocks(divide_up(conv.channels, planes)),
        after(conv.pad.right + strip_overrun(isa)),
        scratch(slot_floats(
            conv.pad.left + (planes - 1) * conv.input.area() +
            std::min((rows - 1) * conv.stride.height + reach_of(conv), conv.input.height) *
                conv.input.width +
            after)) {}

  Blocking(const Convolution& conv, const Config& config, Isa isa)
      : Blocking(conv, config.number("block_rows"), config.number("tile_planes"), isa) {}

  Index rows;
  Index bands;
  bool is_paired;
  Index strips;
  Index planes;  // In a unit.
  Index blocks;  // Of planes, in an image.
  Index after;   // The floats that may be read past a unit's input.
  Index scratch;
};

class Strips final : public Kernel {
 public:
  Strips(const Problem& problem, const Config& config, CpuDevice& device,
         const Constants& constants)
      : conv_(Convolution::of(problem)),
        b_(conv_, config, device.isa()),
        slide_(slide_strips_for(device.isa())),
        schedule_(device, config, conv_.batch * b_.blocks * b_.bands) {
    const std::vector<float> values = weights_as_floats(problem, constants);
    const Index taps = conv_.kernel.area();
    weights_.reserve(conv_.channels * (taps + 1));
    for (auto next = values.begin(); const float bias : bias_as_floats(problem, constants)) {
      weights_.push_back(bias);
      weights_.insert(weights_.end(), next, next + taps);
      next += taps;
    }
  }

  Status run(const Arguments& arguments) override {
    const float* input = floats_of(arguments.inputs[0]);
    float* output = floats_of(arguments.outputs[0]);
    Epilogue activation = conv_.activation;
    if (activation.has_residual())
      activation.locate_residual(floats_of(arguments.inputs[1]), output);
    schedule_.run([&](Piece piece) {
      float* scratch = floats_of(arguments.workspace) + piece.slot * b_.scratch;
      for (Index unit = piece.begin; unit < piece.end; ++unit) {
        compute(unit, input, output, scratch, activation);
      }
    });
    return {};
  }

 private:
  void compute(Index unit, const float* input, float* output, float* scratch,
               const Epilogue& activation) const {
    const Index block = unit / b_.bands;
    const Index channel = block % b_.blocks * b_.planes;
    const Index plane = block / b_.blocks * conv_.channels + channel;
    const Index row = unit % b_.bands * b_.rows;
    const Index rows = std::min(b_.rows, conv_.output.height - row);
    const Index y = row * conv_.stride.height - conv_.pad.top;
    const Index first = std::clamp<Index>(y, 0, conv_.input.height);
    const Index last = std::clamp(y + (rows - 1) * conv_.stride.height + reach_of(conv_), first,
                                  conv_.input.height);
    const Index start = plane * conv_.input.area() + first * conv_.input.width;
    PlaneStrips strips{.kernel = conv_.kernel.width,
                       .stride = conv_.stride.width,
                       .dilation = conv_.dilation,
                       .left = conv_.pad.left,
                       .input_width = conv_.input.width,
                       .width = conv_.output.width,
                       .input_plane = conv_.input.area(),
                       .output_plane = conv_.output.area(),
                       .input = input + start,
                       .input_rows = last - first,
                       .top = first - y,
                       .output = output + plane * conv_.output.area() + row * conv_.output.width,
                       .rows = rows,
                       .weights = &weights_[channel * (conv_.kernel.area() + 1)],
                       .planes = std::min(b_.planes, conv_.channels - channel),
                       .is_paired = b_.is_paired};
    // Loads reach past a row's ends, so a unit at either end of the tensor is read from a copy.
    const Index floats =
        (strips.planes - 1) * strips.input_plane + (last - first) * strips.input_width;
    if (start < conv_.pad.left ||
        start + floats + b_.after > conv_.batch * conv_.channels * strips.input_plane) {
      std::copy_n(strips.input, floats, scratch + conv_.pad.left);
      strips.input = scratch + conv_.pad.left;
    }
    slide_(strips, activation);
  }

  Convolution conv_;
  Blocking b_;
  SlideStrips slide_;
  std::vector<float> weights_;
  Schedule schedule_;
};

// A step takes a stride of the input's rows, and a load that crosses cache lines counts twice.
Work work_of(const Convolution& conv, const Blocking& b) {
  const double kernel = conv.kernel.width;
  const double loads = conv.stride.width == 1 ? kernel * (b.is_paired ? 1.5 : 1) : 2 * kernel + 2;
  const double steps =
      conv.output.height + (b.bands - 1.0) * (reach_of(conv) - 1) / conv.stride.height;
  const double planes = 1.0 * conv.batch * conv.channels / (b.is_paired ? 2 : 1);
  return {planes *
          (b.bands * kernel * kernel + b.strips * (20 + steps * (kernel * kernel + loads)))};
}

Space space(const Problem& problem, const CpuDevice& device) {
  const Convolution conv = Convolution::of(problem);
  if (!conv.is_depthwise() || conv.layout != Layout::nchw || conv.dtype != DataType::f32) {
    return Space::none("needs a depthwise layer in NCHW and f32");
  }
  const Index side = conv.kernel.width;
  if (conv.kernel.height != side || (side != 3 && side != 5 && side != 7)) {
    return Space::none("needs a 3x3, 5x5 or 7x7 kernel");
  }
  if (conv.stride.area() != 1 && (conv.stride != Size2{2, 2} || conv.dilation.area() != 1)) {
    return Space::none("needs a stride of 1, or of 2 with no dilation");
  }
  const Isa isa = device.isa();
  const auto blocking = [=](const Config& c) { return Blocking(conv, c, isa); };
  // A band should about fit the first-level cache beside the next, but repeat few rows.
  const Index rows = std::max(4096 / (conv.stride.height * conv.input.width),
                              8 * (reach_of(conv) - 1) / conv.stride.area());
  const bool can_pair = isa == Isa::avx512 && conv.channels % 2 == 0;
  const auto operations = [&](Index planes) {
    return work_of(conv, Blocking(conv, conv.output.height, planes, isa)).operations;
  };
  const bool pairs = can_pair && rows >= conv.output.height && operations(2) < operations(1);
  Space space;
  space
      .axis("block_rows", up_to(conv.output.height, {8, 16, 32, 64, 128, 256}),
            rows >= conv.output.height ? 256 : rows)
      .axis("tile_planes", can_pair ? std::vector<Value>{1, 2} : std::vector<Value>{1},
            pairs ? 2 : 1)
      .require("planes in pairs are taken whole",
               [=](const Config& c) { return !blocking(c).is_paired || blocking(c).bands == 1; })
      .require("a band of the input must fit in cache",
               [=](const Config& c) { return blocking(c).scratch <= kMostBandFloats; })
      .footprint([=](const Config& c) {
        return Footprint{4 * blocking(c).scratch * c.number("threads"),
                         4 * conv.channels * (conv.kernel.area() + 1)};
      })
      .reads_residual();
  add_estimate(space, problem, device, [=](const Config& c) { return work_of(conv, blocking(c)); });
  add_threading(space, problem, device, [=](const Config& c) {
    const Blocking b = blocking(c);
    return conv.batch * b.blocks * b.bands;
  });
  return space;
}

}  // namespace

Algorithm cpu_strips() {
  return algorithm(
      space, make_kernel<Strips, const Problem&, const Config&, CpuDevice&, const Constants&>);
}

}  // namespace hone::internal::conv
