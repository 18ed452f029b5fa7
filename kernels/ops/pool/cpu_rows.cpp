// One row of the output at a time, for a block of channels. A window is separable: its rows are
// reduced first, in vectors along the input's row, and then its columns, in vectors along the
// channels where they lie together.
#include <numeric>

#include "kernels/backends/cpu/memory.hpp"
#include "kernels/backends/cpu/schedule.hpp"
#include "kernels/engines/copy/cpu/simd/moves.hpp"
#include "kernels/engines/pointwise/cpu/simd/elementwise.hpp"
#include "kernels/geometry/pooling.hpp"

namespace hone::internal::pool {
namespace {

using namespace cpu;

struct Blocking {
  Blocking(const Problem& problem, const Config& config)
      : p(Pooling::of(problem, problem.layout())),
        block(std::min(config.number("block_channels"), p.depth)),
        blocks(divide_up(p.depth, block)),
        row(p.input.width * block) {}

  Index units() const { return p.planes * p.output.height * blocks; }

  // The reduced row, a widened one, and a row of the output.
  Index scratch_floats() const { return slot_floats(2 * row + p.output.width * block); }

  Pooling p;
  Index block;
  Index blocks;
  Index row;
};

class Rows final : public Kernel, Blocking {
 public:
  Rows(const Problem& problem, const Config& config, CpuDevice& device)
      : Blocking(problem, config),
        dtype_(problem.dtype()),
        moves_(moves_for(device.isa())),
        reduce_(p.is_max ? elementwise_for(device.isa()).largest
                         : elementwise_for(device.isa()).sum),
        schedule_(device, config, units()) {}

  Status run(const Arguments& arguments) override {
    const Index size = element_bytes(dtype_);
    schedule_.run([&](Piece piece) {
      float* reduced =
          reinterpret_cast<float*>(address_of(arguments.workspace)) + piece.slot * scratch_floats();
      for (Index unit = piece.begin; unit < piece.end; ++unit) {
        const Index line = unit / blocks;
        const Index channel = unit % blocks * block;
        const Index channels = std::min(block, p.depth - channel);
        const Pooling::Span rows = p.rows(line % p.output.height);
        const Index top = line / p.output.height * p.input.height + rows.first;
        reduce_rows(
            address_of(arguments.inputs[0]) + (top * p.input.width * p.depth + channel) * size,
            rows.count, channels, reduced);
        std::byte* output =
            address_of(arguments.outputs[0]) + (line * p.output.width * p.depth + channel) * size;
        if (dtype_ == DataType::f32) {
          reduce_columns(reduced, rows.count, channels, reinterpret_cast<float*>(output), p.depth);
        } else {
          reduce_columns(reduced, rows.count, channels, reduced + 2 * row, channels);
          moves_.narrow(box(p.output.width, channels, channels, p.depth), reduced + 2 * row,
                        output);
        }
      }
    });
    return {};
  }

 private:
  Box box(Index pixels, Index channels, Index from, Index to) const {
    return blocks == 1 ? Box{{pixels * channels, 1, 1}} : Box{{channels, 1, 1}, {pixels, from, to}};
  }

  void reduce_rows(const std::byte* input, Index count, Index channels, float* reduced) const {
    const Index pitch = p.input.width * p.depth;
    const Box shape = box(p.input.width, channels, p.depth, channels);
    if (dtype_ == DataType::f32) {
      for (Index x = 0; x < shape.rows.size; ++x) {
        reduce_(reinterpret_cast<const float*>(input) + x * p.depth, count, pitch,
                reduced + x * channels, shape.columns.size, 1);
      }
      return;
    }
    moves_.widen(shape, input, reduced);
    for (Index y = 1; y < count; ++y) {
      moves_.widen(shape, input + 2 * y * pitch, reduced + row);
      reduce_(reduced, 2, row, reduced, p.input.width * channels, 1);
    }
  }

  void reduce_columns(const float* reduced, Index rows, Index channels, float* output,
                      Index pitch) const {
    for (Index x = 0; x < p.output.width; ++x) {
      const auto [first, count] = p.columns(x);
      const float* from = reduced + first * channels;
      if (channels > 1) {
        reduce_(from, count, channels, output + x * pitch, channels,
                1.0F / p.divisor(rows * count));
      } else if (p.is_max) {
        float largest = from[0];
        for (Index i = 1; i < count; ++i) largest = std::max(largest, from[i]);
        output[x * pitch] = largest;
      } else {
        output[x * pitch] = std::accumulate(from, from + count, 0.0F) / p.divisor(rows * count);
      }
    }
  }

  DataType dtype_;
  Moves moves_;
  Elementwise::Reduce reduce_;
  Schedule schedule_;
};

Space space(const Problem& problem, const CpuDevice& device) {
  Space space;
  space.axis("block_channels",
             up_to(Pooling::of(problem, problem.layout()).depth, {16, 64, 256, 1024}), 256);
  space.footprint([=](const Config& c) {
    return Footprint{4 * Blocking(problem, c).scratch_floats() * c.number("threads")};
  });
  // A unit reduces its rows in one call, and then makes a call or a loop for each window.
  add_estimate(space, problem, device, [=, lanes = lanes_of(device.isa())](const Config& c) {
    const Blocking b(problem, c);
    const double window = 20.0 + 2.0 * b.p.kernel.width * divide_up(b.block, lanes);
    return Work{b.units() *
                (40.0 + b.p.kernel.height * divide_up(b.row, lanes) + b.p.output.width * window)};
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
