// Across, and then down, in strips of about `block` elements. Each input row of a strip is resized
// across once, and stays in the first-level cache while output rows are blended from it.
#include <algorithm>

#include "kernels/backends/cpu/memory.hpp"
#include "kernels/backends/cpu/schedule.hpp"
#include "kernels/engines/copy/cpu/simd/blends.hpp"
#include "kernels/engines/copy/cpu/simd/moves.hpp"
#include "kernels/ops/resize/resampling.hpp"

namespace hone::internal::resize {
namespace {

using namespace cpu;

// A strip is some whole pixels of a row, or a part of one pixel.
struct StripSizes {
  StripSizes(const Resampling& r, const Config& config)
      : depth(std::min(r.depth, config.number("block"))),
        pixels(divide_up(r.columns.output,
                         divide_up(r.columns.output, config.number("block") / depth))),
        in_pixel(divide_up(r.depth, depth)),
        in_row(in_pixel * divide_up(r.columns.output, pixels)),
        units(r.planes * r.rows.output * in_row),
        pitch(slot_floats(pixels * depth)),
        scratch((r.rows.taps + 1) * pitch) {}

  Index depth;
  Index pixels;
  Index in_pixel;  // Strips, like the next.
  Index in_row;
  Index units;  // The rows of strips, in the order of the output.
  Index pitch;
  Index scratch;  // A row for each tap, and one to narrow to f16.
};

std::vector<WeightedOffset> offsets_of(const Sampler& sampler, Index stride) {
  std::vector<WeightedOffset> table;
  table.reserve(sampler.output * sampler.taps);
  for (Index at = 0; at < sampler.output; ++at) {
    const auto taps = sampler.taps_at(at);
    for (const auto& [input, weight] : std::span(taps).first(sampler.taps)) {
      table.push_back({static_cast<std::int32_t>(input * stride), static_cast<float>(weight)});
    }
  }
  return table;
}

class Strips final : public Kernel {
 public:
  Strips(const Problem& problem, const Config& config, CpuDevice& device)
      : r_(Resampling::of(problem)),
        sizes_(r_, config),
        dtype_(problem.dtype()),
        rows_(offsets_of(r_.rows, 1)),
        columns_(offsets_of(r_.columns, r_.depth)),
        blends_(blends_for(device.isa())),
        moves_(moves_for(device.isa())),
        schedule_(device, config, sizes_.units) {}

  Status run(const Arguments& arguments) override {
    const Index strips = sizes_.in_row;
    schedule_.run([&](Piece piece) {
      float* const scratch = floats_of(arguments.workspace) + piece.slot * sizes_.scratch;
      for_each_stretch(piece, r_.rows.output * strips, [&](Index plane, Index first, Index last) {
        for (Index unit = first; unit < std::min(first + strips, last); ++unit) {
          const Index top = unit / strips;
          go_down(arguments, scratch, plane, unit % strips, top,
                  top + divide_up(last - unit, strips));
        }
      });
    });
    return {};
  }

 private:
  void go_down(const Arguments& arguments, float* scratch, Index plane, Index strip, Index top,
               Index bottom) const {
    const Index taps = r_.rows.taps;
    const Index size = element_bytes(dtype_);
    const Index left = strip / sizes_.in_pixel * sizes_.pixels;
    const Index channel = strip % sizes_.in_pixel * sizes_.depth;
    const Index pixels = std::min(sizes_.pixels, r_.columns.output - left);
    const Index depth = std::min(sizes_.depth, r_.depth - channel);
    const Index input_pitch = r_.columns.input * r_.depth * size;
    const Index output_pitch = r_.columns.output * r_.depth * size;
    const std::byte* const input =
        address_of(arguments.inputs[0]) + plane * r_.rows.input * input_pitch + channel * size;
    std::byte* const output = address_of(arguments.outputs[0]) +
                              plane * r_.rows.output * output_pitch +
                              (left * r_.depth + channel) * size;
    std::array<Index, 4> held{-1, -1, -1, -1};
    std::array<WeightedRun, 4> runs;
    for (Index y = top; y < bottom; ++y) {
      for (Index i = 0; i < taps; ++i) {
        const auto [row, weight] = rows_[y * taps + i];
        const Index slot = row & (taps - 1);  // An output's rows are neighbours, so none clash.
        float* const across = scratch + slot * sizes_.pitch;
        if (held[slot] != row) {
          blends_.pixels(dtype_, input + row * input_pitch, &columns_[left * taps], taps, pixels,
                         depth, across);
        }
        held[slot] = row;
        runs[i] = {across, weight};
      }
      std::byte* const target = output + y * output_pitch;
      float* const sums = dtype_ == DataType::f16 ? scratch + taps * sizes_.pitch
                                                  : reinterpret_cast<float*>(target);
      blends_.runs(std::span(runs).first(taps), pixels * depth, sums);
      if (dtype_ == DataType::f16) moves_.narrow({{pixels * depth, 1, 1}}, sums, target);
    }
  }

  Resampling r_;
  StripSizes sizes_;
  DataType dtype_;
  std::vector<WeightedOffset> rows_;
  std::vector<WeightedOffset> columns_;
  Blends blends_;
  Moves moves_;
  Schedule schedule_;
};

Space space(const Problem& problem, const CpuDevice& device) {
  const Resampling r = Resampling::of(problem);
  Space space;
  space.axis("block", up_to(r.columns.output * r.depth, {256, 1024, 2048, 4096, 16384}),
             4096 / r.rows.taps);
  space.footprint([r](const Config& c) {
    return Footprint{4 * StripSizes(r, c).scratch * c.number("threads"), r.table_bytes()};
  });
  add_threading(space, problem, device, [r](const Config& c) { return StripSizes(r, c).units; });
  return space;
}

}  // namespace

Algorithm cpu_strips() {
  return algorithm(
      space, [](const Problem& problem, const Config& config, CpuDevice& device, const Constants&) {
        return make_kernel<Strips>(problem, config, device);
      });
}

}  // namespace hone::internal::resize
