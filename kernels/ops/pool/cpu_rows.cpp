// One row of the output at a time, for a block of channels. A window is separable: its rows are
// reduced first, in vectors along the input's row, and then its columns, in vectors along the
// channels where they lie together.
#include <cmath>

#include "kernels/backends/cpu/memory.hpp"
#include "kernels/backends/cpu/schedule.hpp"
#include "kernels/engines/copy/cpu/simd/moves.hpp"
#include "kernels/engines/reduction/cpu/runs.hpp"
#include "kernels/geometry/pooling.hpp"

namespace hone::internal::pool {
namespace {

using namespace cpu;

// Rows of f16 are widened and joined one by one, so a long sum is made of sums of this many.
constexpr Index kRowsInSum = 256;

struct Blocking {
  Blocking(const Problem& problem, const Config& config)
      : p(Pooling::of(problem, problem.layout())),
        block(std::min(config.number("block_channels"), p.depth)),
        blocks(divide_up(p.depth, block)),
        row(p.input.width * block),
        input_pitch(std::max(p.depth, problem.input().within)),
        output_pitch(std::max(p.depth, problem.output().within)) {}

  Index units() const { return p.planes * p.output.height * blocks; }

  // A row of the output, the reduced row, and one for each level of sums of f16.
  Index scratch_floats() const {
    Index rows = 2;
    for (Index left = std::min(p.kernel.height, p.input.height); left > kRowsInSum; ++rows) {
      left = divide_up(left, kRowsInSum);
    }
    return slot_floats(p.output.width * block + rows * row);
  }

  Pooling p;
  Index block;
  Index blocks;
  Index row;
  Index input_pitch;  // From pixel to pixel.
  Index output_pitch;
};

class Rows final : public Kernel, Blocking {
 public:
  Rows(const Problem& problem, const Config& config, CpuDevice& device)
      : Blocking(problem, config),
        dtype_(problem.dtype()),
        moves_(moves_for(device.isa())),
        fold_(device.isa(), p.is_max),
        schedule_(device, config, units()) {}

  Status run(const Arguments& arguments) override {
    const Index size = element_bytes(dtype_);
    schedule_.run([&](Piece piece) {
      float* const wide = floats_of(arguments.workspace) + piece.slot * scratch_floats();
      float* const reduced = wide + p.output.width * block;
      for (Index unit = piece.begin; unit < piece.end; ++unit) {
        const Index line = unit / blocks;
        const Index channel = unit % blocks * block;
        const Index channels = std::min(block, p.depth - channel);
        const Pooling::Span rows = p.rows(line % p.output.height);
        const Index top = line / p.output.height * p.input.height + rows.first;
        reduce_rows(
            address_of(arguments.inputs[0]) + (top * p.input.width * input_pitch + channel) * size,
            rows.count, channels, reduced);
        std::byte* output = address_of(arguments.outputs[0]) +
                            (line * p.output.width * output_pitch + channel) * size;
        if (dtype_ == DataType::f32) {
          reduce_columns(reduced, rows.count, channels, reinterpret_cast<float*>(output),
                         output_pitch);
        } else {
          reduce_columns(reduced, rows.count, channels, wide, channels);
          moves_.narrow(box(p.output.width, channels, channels, output_pitch), wide, output);
        }
      }
    });
    return {};
  }

 private:
  Box box(Index pixels, Index channels, Index from, Index to) const {
    return from == channels && to == channels ? Box{{pixels * channels, 1, 1}}
                                              : Box{{channels, 1, 1}, {pixels, from, to}};
  }

  void reduce_rows(const std::byte* input, Index count, Index channels, float* reduced) const {
    const Index pitch = p.dilation.height * p.input.width * input_pitch;
    const Box shape = box(p.input.width, channels, input_pitch, channels);
    if (dtype_ == DataType::f32) {
      return fold_({reinterpret_cast<const float*>(input), count, shape.columns.size, pitch},
                   reduced, 1, {shape.rows.size, input_pitch, channels});
    }
    if (count == 1) return moves_.widen(shape, input, reduced);
    Index step = 1;
    while (step * kRowsInSum < count) step *= kRowsInSum;
    reduce_rows(input, step, channels, reduced);
    for (Index y = step; y < count; y += step) {
      reduce_rows(input + 2 * y * pitch, std::min(step, count - y), channels, reduced + row);
      fold_({reduced, 2, p.input.width * channels, row}, reduced);
    }
  }

  void reduce_columns(const float* reduced, Index rows, Index channels, float* output,
                      Index pitch) const {
    for (Index x = 0; x < p.output.width; ++x) {
      const auto [first, count] = p.columns(x);
      const float* from = reduced + first * channels;
      const Index step = p.dilation.width * channels;
      if (channels > 1) {
        // The windows that lie wholly within the input go in one call.
        const Index room = count < p.kernel.width ? 0 : p.input.width - first - p.extent().width;
        const Index alike = room / p.stride.width + 1;
        fold_({from, count, channels, step}, output + x * pitch, 1.0F / p.divisor(rows * count),
              {alike, p.stride.width * channels, pitch});
        x += alike - 1;
        continue;
      }
      double total = from[0];
      for (Index i = 1; i < count; ++i) {
        const double next = from[i * step];
        total = !p.is_max ? total + next : (std::isnan(next) ? next : std::max(total, next));
      }
      output[x * pitch] = static_cast<float>(p.is_max ? total : total / p.divisor(rows * count));
    }
  }

  DataType dtype_;
  Moves moves_;
  RunFolder fold_;
  Schedule schedule_;
};

Space space(const Problem& problem, const CpuDevice& device) {
  Space space;
  space.axis("block_channels",
             up_to(Pooling::of(problem, problem.layout()).depth, {16, 64, 256, 1024}), 256);
  space.footprint([=](const Config& c) {
    return Footprint{4 * Blocking(problem, c).scratch_floats() * c.number("threads")};
  });
  space.works_within();
  // A unit reduces its rows in one call, and then loops over each window.
  add_estimate(space, problem, device, [=, lanes = lanes_of(device.isa())](const Config& c) {
    const Blocking b(problem, c);
    const double window = 20.0 + 2.0 * b.p.kernel.width * divide_up(b.block, lanes);
    // A narrow block takes only some of each stretch of memory that is fetched.
    return Work{b.units() * (40.0 + b.p.kernel.height * divide_up(b.row, lanes) +
                             b.p.output.width * window),
                b.blocks > 1 ? 16.0 * lanes * b.units() * b.p.input.width * b.p.kernel.height : 0};
  });
  add_threading(space, problem, device,
                [=](const Config& c) { return Blocking(problem, c).units(); });
  return space;
}

}  // namespace

Algorithm cpu_rows() {
  return algorithm(
      space, [](const Problem& problem, const Config& config, CpuDevice& device, const Constants&) {
        return make_kernel<Rows>(problem, config, device);
      });
}

}  // namespace hone::internal::pool
