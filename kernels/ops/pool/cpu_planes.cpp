// Pooling in NCHW, in three passes over a block of the output's rows, so that even short rows fill
// vectors. The first reduces each window's rows into one padded line. The second takes the lines as
// one long run and reduces a window at every place in it. The third picks the places of the stride.
#include <limits>

#include "kernels/backends/cpu/memory.hpp"
#include "kernels/backends/cpu/schedule.hpp"
#include "kernels/engines/copy/cpu/simd/moves.hpp"
#include "kernels/engines/reduction/cpu/runs.hpp"
#include "kernels/geometry/pooling.hpp"

namespace hone::internal::pool {
namespace {

using namespace cpu;

constexpr Index kMostScratchFloats = 1 << 20;

struct Blocking {
  Blocking(const Problem& problem, const Config& config)
      : p(Pooling::of(problem, Layout::nchw)),
        is_half(problem.dtype() == DataType::f16),
        pitch(pitch_of(p)),
        lines(p.planes * p.output.height),
        block(std::clamp<Index>(config.number("block") / pitch, 1, lines)) {}

  static Index pitch_of(const Pooling& p) {
    return std::max(p.pad.left + p.input.width,
                    (p.output.width - 1) * p.stride.width + p.extent().width);
  }

  Index units() const { return divide_up(lines, block); }

  // The lines, their windows, and for f16 either one line's input or the block's output.
  Index scratch_floats() const {
    const Index widened = std::min(p.kernel.height, p.input.height) * p.input.width;
    return slot_floats(2 * block * pitch +
                       (is_half ? std::max(widened, block * p.output.width) : 0));
  }

  Pooling p;
  bool is_half;
  Index pitch;
  Index lines;
  Index block;  // Of lines.
};

class Planes final : public Kernel, Blocking {
 public:
  Planes(const Problem& problem, const Config& config, CpuDevice& device)
      : Blocking(problem, config),
        moves_(moves_for(device.isa())),
        fold_(device.isa(), p.is_max),
        schedule_(device, config, units()) {
    for (Index x = 0; x < p.output.width && !p.is_max && !p.counts_pad; ++x) {
      const Index count = p.columns(x).count;
      if (count < p.kernel.width) edges_.push_back({x, static_cast<float>(p.kernel.width) / count});
    }
  }

  Status run(const Arguments& arguments) override {
    schedule_.run([&](Piece piece) {
      float* const padded = floats_of(arguments.workspace) + piece.slot * scratch_floats();
      float* const floats = padded + 2 * block * pitch;
      std::fill_n(padded, block * pitch, p.is_max ? -std::numeric_limits<float>::infinity() : 0);
      for (Index first = piece.begin * block; first < piece.end * block; first += block) {
        const Index count = std::min(block, lines - first);
        const Index at = first * p.output.width;
        reduce_rows(arguments, first, count, padded, floats);
        reduce_columns(padded, count, is_half ? floats : floats_of(arguments.outputs[0]) + at);
        if (is_half) {
          moves_.narrow({{count * p.output.width, 1, 1}}, floats,
                        address_of(arguments.outputs[0]) + 2 * at);
        }
      }
    });
    return {};
  }

 private:
  // A column of an average whose window is partly padding, which doesn't count.
  struct Edge {
    Index column;
    float scale;
  };

  void reduce_rows(const Arguments& arguments, Index first, Index count, float* padded,
                   float* widened) const {
    const Index width = p.input.width;
    float* line = padded + p.pad.left;
    for_each_stretch(
        {first, first + count}, p.output.height, [&](Index plane, Index begin, Index end) {
          for (Index y = begin; y < end; ++y, line += pitch) {
            const Pooling::Span rows = p.rows(y);
            const Index at = (plane * p.input.height + rows.first) * width;
            const Index step = p.dilation.height * width;
            if (is_half) {
              moves_.widen({{width, 1, 1}, {rows.count, step, width}},
                           address_of(arguments.inputs[0]) + 2 * at, widened);
            }
            fold_(is_half ? Sheet{widened, rows.count, width, width}
                          : Sheet{floats_of(arguments.inputs[0]) + at, rows.count, width, step},
                  line, 1.0F / p.divisor(rows.count * p.kernel.width));
          }
        });
  }

  void reduce_columns(float* padded, Index count, float* output) const {
    const Index width = p.output.width;
    float* const windows = padded + block * pitch;
    fold_({padded, p.kernel.width, count * pitch - p.extent().width + 1, p.dilation.width},
          windows);
    moves_.copy(4, {{width, p.stride.width, 1}, {count, pitch, width}}, windows, output);
    for (const Edge& edge : edges_) {
      for (Index line = 0; line < count; ++line) output[line * width + edge.column] *= edge.scale;
    }
  }

  Moves moves_;
  RunFolder fold_;
  std::vector<Edge> edges_;
  Schedule schedule_;
};

Space space(const Problem& problem, const CpuDevice& device) {
  const Pooling p = Pooling::of(problem, problem.layout());
  if (p.depth > 1) return Space::none("needs NCHW");
  const Index pitch = Blocking::pitch_of(p);
  // Otherwise the windows that no one picks cost more than the others would one at a time.
  const Index lanes = lanes_of(device.isa());
  if (pitch > lanes * (p.output.width + 1))
    return Space::none("needs a window for every vector of a row");
  const auto blocking = [=](const Config& c) { return Blocking(problem, c); };
  Space space;
  space
      .axis("block", up_to(element_count({p.planes, p.output.height, pitch}), {512, 2048, 8192}),
            2048)
      .require("a smaller block holds one line",
               [=](const Config& c) {
                 return c.number("block") == 512 || c.number("block") >= 2 * pitch;
               })
      .require("a line and its input must fit in cache",
               [=](const Config& c) { return blocking(c).scratch_floats() <= kMostScratchFloats; })
      .footprint([=](const Config& c) {
        return Footprint{4 * blocking(c).scratch_floats() * c.number("threads")};
      });
  // For each line: a call, its rows and its windows in vectors, and a pick for each output.
  const double line =
      20.0 + (p.kernel.height + p.kernel.width) * divide_up(pitch, lanes) + p.output.width;
  add_estimate(space, problem, device,
               [=](const Config& c) { return Work{line * blocking(c).lines}; });
  add_threading(space, problem, device, [=](const Config& c) { return blocking(c).units(); });
  return space;
}

}  // namespace

Algorithm cpu_planes() {
  return algorithm(
      space, [](const Problem& problem, const Config& config, CpuDevice& device, const Constants&) {
        return make_kernel<Planes>(problem, config, device);
      });
}

}  // namespace hone::internal::pool
