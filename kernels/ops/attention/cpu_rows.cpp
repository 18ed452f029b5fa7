// A thread packs a head's keys and values, and takes `block_rows` queries at a time through both
// products and the softmax between, so the scores never leave its cache.
#include <algorithm>

#include "kernels/backends/cpu/schedule.hpp"
#include "kernels/engines/copy/cpu/simd/moves.hpp"
#include "kernels/engines/product/cpu/panels.hpp"
#include "kernels/engines/reduction/cpu/simd/sweeps.hpp"
#include "kernels/ops/attention/heads.hpp"

namespace hone::internal::attention {
namespace {

using namespace cpu;

constexpr Index kMostRows = 96;
constexpr Index kMostHeadSize = 1024;

// The sizes of one config, in floats.
struct QueryBlocks : Heads {
  QueryBlocks(const Heads& given, const Config& config, Isa isa)
      : Heads(given),
        rows(std::min(config.number("block_rows"), m)),
        key_tile(best_tile(isa, rows, n)),
        value_tile(best_tile(isa, rows, k)),
        score_pitch((divide_up(n, 16) | 1) * 16),
        key_floats(slot_floats(k * round_up(n, key_tile.columns))),
        value_floats(slot_floats(n * round_up(k, value_tile.columns))),
        scratch(key_floats + value_floats + slot_floats(rows * score_pitch)) {}

  Index units() const { return batch * heads * m; }

  Index rows;
  Tile key_tile;
  Tile value_tile;
  Index score_pitch;
  Index key_floats;
  Index value_floats;
  Index scratch;
};

class Rows final : public Kernel, QueryBlocks {
 public:
  Rows(const Problem& problem, const Config& config, CpuDevice& device)
      : QueryBlocks(Heads(problem.attributes()), config, device.isa()),
        multiply_(multiply_for(device.core())),
        moves_(moves_for(device.isa())),
        sweeps_(sweeps_for(device.isa(), true)),
        query_rows_(strided_rows(rows, pitches[queries])),
        score_rows_(strided_rows(rows, score_pitch)),
        output_rows_(strided_rows(rows, heads * k)),
        schedule_(device, config, units()) {}

  Status run(const Arguments& arguments) override {
    schedule_.run([&](Piece piece) {
      float* const own = floats_of(arguments.workspace) + piece.slot * scratch;
      for_each_stretch(piece, m, [&](Index head, Index first, Index last) {
        pack(arguments, head, own);
        const Index blocks = divide_up(last - first, rows);
        for (Index i = 0; i < blocks; ++i) {
          const Index top = first + (last - first) * i / blocks;
          attend(arguments, head, top, first + (last - first) * (i + 1) / blocks - top, own);
        }
      });
    });
    return {};
  }

 private:
  // Each becomes panels, the keys transposed and scaled. No lane past a panel's columns is kept.
  void pack(const Arguments& arguments, Index head, float* to) const {
    const float* from = floats_of(arguments.inputs[keys]) + offset(keys, head, 0);
    for (Index left = 0; left < n; left += key_tile.columns) {
      const Index count = std::min(key_tile.columns, n - left);
      moves_.copy(4, {{count, pitches[keys], 1}, {k, 1, key_tile.columns}},
                  from + left * pitches[keys], to + left * k);
    }
    if (scale != 1)
      sweeps_.affine({to, 1, k * round_up(n, key_tile.columns)}, {.scale = &scale}, to);
    from = floats_of(arguments.inputs[values]) + offset(values, head, 0);
    for (Index left = 0; left < k; left += value_tile.columns) {
      const Index count = std::min(value_tile.columns, k - left);
      moves_.copy(4, {{count, 1, 1}, {n, pitches[values], value_tile.columns}}, from + left,
                  to + key_floats + left * n);
    }
  }

  void multiply(Product product, const float* panels, Index depth, Index columns, Tile tile) const {
    const Segment whole{0, 0, depth};
    product.segments = {&whole, 1};
    product.b_stride = tile.columns;
    for (Index left = 0; left < columns; left += tile.columns, product.c += product.columns) {
      product.b = panels + left * depth;
      product.columns = std::min(tile.columns, columns - left);
      multiply_(product, tile.rows);
    }
  }

  void attend(const Arguments& arguments, Index head, Index top, Index count, float* own) const {
    float* const scores = own + key_floats + value_floats;
    if (has_mask) {
      moves_.copy(4, {{n, 1, 1}, {count, mask_strides[2], score_pitch}},
                  floats_of(arguments.inputs[mask]) + mask_offset(head, top), scores);
    }
    multiply({.a = floats_of(arguments.inputs[queries]) + offset(queries, head, top),
              .a_rows = query_rows_.data(),
              .c = scores,
              .c_rows = score_rows_.data(),
              .rows = count,
              .start = has_mask ? Product::Start::accumulate : Product::Start::zero},
             own, k, n, key_tile);

    std::array<float, kMostRows> peaks;
    std::array<float, kMostRows> totals;
    const Sheet sheet{scores, count, n, score_pitch};
    sweeps_.peak(sheet, {}, peaks.data());
    sweeps_.exponentials(sheet, {.pivot = peaks.data(), .kept = scores}, totals.data());
    sweeps_.invert(totals.data(), count, 0, 0);

    float* const output = floats_of(arguments.outputs[0]) + output_offset(head, top);
    multiply({.a = scores,
              .a_rows = score_rows_.data(),
              .c = output,
              .c_rows = output_rows_.data(),
              .rows = count},
             own + key_floats, n, k, value_tile);
    sweeps_.affine({output, count, k, heads * k}, {.scale = totals.data()}, output);
  }

  Multiply multiply_;
  Moves moves_;
  Sweeps sweeps_;
  std::vector<Index> query_rows_;
  std::vector<Index> score_rows_;
  std::vector<Index> output_rows_;
  Schedule schedule_;
};

Space space(const Problem& problem, const CpuDevice& device) {
  const Heads h(problem.attributes());
  const Isa isa = device.isa();
  if (problem.dtype() != DataType::f32) return Space::none("needs f32");
  if (h.n > kMostSweepSteps * lanes_of(isa) || h.k > kMostHeadSize)
    return Space::none("has too long a sum for one register");
  Space space;
  space.axis("block_rows", up_to(h.m, {12, 24, 48, kMostRows}), 24).footprint([=](const Config& c) {
    return Footprint{4 * QueryBlocks(h, c, isa).scratch * c.number("threads")};
  });
  // The products count as matmul's do, at the peak.
  add_estimate(space, problem, device, [=, flops = problem.flops()](const Config& c) {
    const double packings = h.batch * h.heads + c.number("threads") * c.number("grain") - 1;
    return Work{flops / (2 * lanes_of(isa)) + packings * transposing(isa, 1.0 * h.n * h.k) +
                8.0 * h.batch * h.heads * h.m * divide_up(h.n, lanes_of(isa))};
  });
  add_threading(space, problem, device, [=](const Config&) { return h.batch * h.heads * h.m; }, 1);
  return space;
}

}  // namespace

Algorithm cpu_rows() {
  return algorithm(
      space, [](const Problem& problem, const Config& config, CpuDevice& device, const Constants&) {
        return make_kernel<Rows>(problem, config, device);
      });
}

}  // namespace hone::internal::attention
