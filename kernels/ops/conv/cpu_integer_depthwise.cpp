// A quantised depthwise conv. In a PaddedBlock each tap of a row of outputs is one run of bytes, so
// vectors are full whatever the number of channels. A few taps at a time are interleaved in
// registers for an integer dot product.
#include <algorithm>
#include <cstring>
#include <numeric>

#include "kernels/backends/cpu/memory.hpp"
#include "kernels/engines/copy/cpu/channels_last.hpp"
#include "kernels/engines/product/cpu/integer_layer.hpp"
#include "kernels/engines/product/cpu/padded_block.hpp"

namespace hone::internal::conv {
namespace {

using namespace cpu;

// A unit is a row of the output. A thread copies the input for a band of its own rows at a time.
struct DepthwiseBands {
  DepthwiseBands(const Convolution& convolution, Isa instructions, const Config& config)
      : conv(convolution),
        isa(instructions),
        phases(Phases::of(conv)),
        shape(shape_of(isa, dot_of(config))),
        vector(4 * lanes_of(isa)),
        band_rows(config.number("band_rows")),
        padded(conv, phases, {band_rows, conv.output.width}, conv.channels, 1, true),
        taps(round_up(conv.kernel.area(), shape.group)),
        period(std::min(std::lcm(conv.channels, vector) / vector,
                        divide_up(row_elements(), vector))) {}

  Index row_elements() const { return conv.output.width * conv.channels; }
  Index slot_bytes() const { return 4 * slot_floats(divide_up(padded.bytes() + vector, 4)); }
  Index vector_constants() const { return (taps * shape.element + 12) * vector; }

  Convolution conv;
  Isa isa;
  Phases phases;
  DotShape shape;
  Index vector;  // In bytes.
  Index band_rows;
  PaddedBlock padded;
  Index taps;
  Index period;
};

class IntegerDepthwise final : public Kernel, DepthwiseBands {
 public:
  IntegerDepthwise(const DepthwiseBands& bands, const Problem& problem, const Config& config,
                   CpuDevice& device, const Quantisation& q)
      : DepthwiseBands(bands),
        layer_(problem, q, device, dot_of(config)),
        schedule_(device, config, conv.batch * conv.output.height) {
    for (const Phase::Tap& y : phases.rows[0].taps) {
      for (const Phase::Tap& x : phases.columns[0].taps) offsets_.push_back(padded.offset_of(y, x));
    }
    offsets_.resize(taps, offsets_.back());
  }

  Status pack(std::span<const std::byte> given, const Quantisation& q) {
    HONE_ASSIGN(constants_, HostBuffer::allocate(period * vector_constants()));
    std::memset(constants_->data(), 0, constants_->bytes());
    const std::optional<std::uint8_t> padding = layer_.fixed_padding();
    for (Index i = 0; i < period * vector; ++i) {
      const Index channel = i % conv.channels;
      const Index place = spread_place(isa, i % vector);
      const int zero_point = q.weight_zero_point(channel);
      std::uint8_t* const first = bytes_of({constants_.get(), i / vector * vector_constants()});
      std::int32_t start = 0;
      for (Index tap = 0; tap < conv.kernel.area(); ++tap) {
        const std::byte weight = given[channel * conv.kernel.area() + tap];
        const Index at = (tap / shape.group * vector + place) * shape.group + tap % shape.group;
        pack_weight(weight, zero_point, shape.element, first + 4 * vector + at * shape.element);
        start -= static_cast<std::int8_t>(weight) - zero_point;
      }
      if (padding) start *= layer_.taken(*padding);
      std::uint8_t* const words = first + taps * shape.element * vector + 4 * place;
      std::memcpy(first + 4 * place, &start, 4);
      if (q.factors.empty()) continue;
      std::memcpy(words + 4 * vector, &q.factors[channel], 4);
      std::memcpy(words + 8 * vector, &q.offsets[channel], 4);
    }
    return {};
  }

  Status run(const Arguments& arguments) override {
    schedule_.run([&](Piece piece) {
      std::uint8_t* const scratch = bytes_of(arguments.workspace) + piece.slot * slot_bytes();
      for_each_stretch(piece, conv.output.height, [&](Index image, Index first, Index end) {
        for (Index y = first; y < end; y += band_rows) {
          compute(arguments, {image, y, 0, {std::min(band_rows, end - y), conv.output.width}},
                  scratch);
        }
      });
    });
    return {};
  }

 private:
  void compute(const Arguments& arguments, const PaddedBlock::Place& place,
               std::uint8_t* scratch) const {
    const std::uint8_t padding = layer_.padding(arguments);
    padded.fill(place, bytes_of(arguments.inputs[0]), padding, layer_.flip(),
                layer_.kernels().copy_bytes, scratch);
    DepthwiseRun run{.taps = offsets_,
                     .own_taps = conv.kernel.area(),
                     .constants = bytes_of({constants_.get()}),
                     .period = period,
                     .start_factor = layer_.fixed_padding() ? 1 : layer_.taken(padding),
                     .count = row_elements()};
    for (Index row = 0; row < place.size.height; ++row) {
      const Index first = (place.image * conv.output.height + place.y + row) * run.count;
      run.input = scratch + row * padded.row_places() * padded.step();
      run.output = bytes_of(arguments.outputs[0]) + first * layer_.output_element();
      run.residual = layer_.epilogue().sum ? bytes_of(arguments.inputs[1]) + first : run.output;
      layer_.kernels().depthwise(run, layer_.epilogue());
      layer_.activate(run.output, 0, 1, run.count);
    }
  }

  IntegerLayer layer_;
  std::vector<Index> offsets_;
  std::unique_ptr<HostBuffer> constants_;
  Schedule schedule_;
};

Space depthwise_space(const Problem& problem, const CpuDevice& device) {
  constexpr Index kBandBytes = 64 << 10;
  const Convolution conv = Convolution::of(problem);
  const Isa isa = device.isa();
  if (!conv.is_depthwise()) return Space::none("needs a depthwise layer");
  if (problem.output().within > 0 || conv.residual_within > 0)
    return Space::none("needs a dense output");
  Space space;
  // Only 16 bits hold a weight less its zero point.
  const std::vector<Dot> dots =
      dots_of(device, problem.attributes().is_default("asymmetric") ? Dot::dotprod : Dot::widening);
  add_dot_axis(space, dots, dots.back());
  const Index row_bytes = conv.stride.height * conv.input.width * conv.channels;
  space
      .axis("band_rows", up_to(conv.output.height, {2, 4, 8, 16, 32}),
            std::max<Index>(kBandBytes / row_bytes, 4))
      .footprint([=, staged = channels_last_bytes(problem)](const Config& c) {
        const DepthwiseBands b(conv, isa, c);
        return Footprint{b.slot_bytes() * c.number("threads") + staged,
                         b.period * b.vector_constants()};
      })
      .works_within();
  add_threading(
      space, problem, device, [=](const Config&) { return conv.batch * conv.output.height; }, 1);
  add_estimate(space, problem, device,
               [=, staging = channels_last_work(problem, isa)](const Config& c) {
                 const DepthwiseBands b(conv, isa, c);
                 const double each = b.taps * (b.shape.element == 1 ? 3 : 7) + 28;
                 const double rows = 1.0 * conv.batch * conv.output.height;
                 return Work{rows * each * divide_up(b.row_elements(), b.vector),
                             rows / b.band_rows * b.padded.bytes()} +
                        staging;
               });
  return space;
}

KernelResult prepare_depthwise(const Problem& problem, const Config& config, CpuDevice& device,
                               const Constants& constants) {
  const DepthwiseBands bands(Convolution::of(problem), device.isa(), config);
  const Quantisation q = quantisation_of(problem, constants);
  auto kernel = std::make_unique<IntegerDepthwise>(bands, problem, config, device, q);
  HONE_TRY(kernel->pack(constants[kWeights], q));
  return in_channels_last(problem, config, device, std::move(kernel),
                          bands.slot_bytes() * config.number("threads"));
}

}  // namespace

Algorithm cpu_integer_depthwise() {
  return quantised(algorithm(depthwise_space, prepare_depthwise));
}

}  // namespace hone::internal::conv
