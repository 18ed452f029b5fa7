// The microkernel over one panel of B at a time, `block_depth` rows deep. A thread reads the panel
// where it lies, or with `pack` first copies it to the workspace, which also transposes and widens
// it. A is read in place, unless it is f16.
#include <algorithm>

#include "kernels/backends/cpu/schedule.hpp"
#include "kernels/engines/copy/cpu/simd/moves.hpp"
#include "kernels/engines/product/cpu/panels.hpp"
#include "kernels/geometry/convolution.hpp"

namespace hone::internal::matmul {
namespace {

using namespace cpu;

// Enough to repay packing a panel again, and few enough that their sums stay in the cache.
constexpr Index kMostRows = 256;

struct MatrixBlocks {
  MatrixBlocks(const Convolution& c, const Config& config, Isa isa)
      : m(c.batch),
        n(c.group_outputs()),
        k(c.group_channels()),
        tile(Tile::of(config)),
        panels(divide_up(n, tile.columns)),
        row_tiles(divide_up(m, tile.rows)),
        units(c.groups * panels * row_tiles),
        rows(std::min(m, kMostRows)),
        depth(divide_up(k, divide_up(k, config.number("block_depth")))),
        is_half(c.dtype == DataType::f16),
        packs(config.number("pack") == 1),
        b_floats(packs || n % tile.columns != panel_width(isa, n % tile.columns)
                     ? slot_floats(depth * tile.columns)
                     : 0),
        a_floats(is_half ? slot_floats(rows * depth) : 0),
        scratch(b_floats + a_floats + (is_half ? slot_floats(rows * tile.columns) : 0)) {}

  Index m;
  Index n;
  Index k;
  Tile tile;
  Index panels;
  Index row_tiles;
  Index units;  // The tiles of each panel of each matrix.
  Index rows;
  Index depth;
  bool is_half;
  bool packs;
  Index b_floats;  // A thread's scratch is a block of B, and for f16 one of A and one of C.
  Index a_floats;
  Index scratch;
};

class Tiled final : public Kernel {
 public:
  Tiled(const Convolution& c, const Config& config, CpuDevice& device)
      : c_(c),
        b_(c, config, device.isa()),
        isa_(device.isa()),
        multiply_(multiply_for(device.core())),
        moves_(moves_for(isa_)),
        a_rows_(strided_rows(b_.rows, b_.is_half ? b_.depth : b_.k)),
        c_rows_(strided_rows(b_.rows, b_.is_half ? b_.tile.columns : b_.n)),
        schedule_(device, config, b_.units, [this](Index unit) {
          return panel_width(isa_, columns_of(unit / b_.row_tiles)) + lanes_of(isa_) / 4.0;
        }) {}

  Status run(const Arguments& arguments) override {
    schedule_.run([&](Piece piece) {
      float* const scratch = floats_of(arguments.workspace) + piece.slot * b_.scratch;
      for_each_stretch(piece, b_.row_tiles, [&](Index panel, Index first, Index last) {
        const Index top = first * b_.m / b_.row_tiles;
        const Index rows = last * b_.m / b_.row_tiles - top;
        const Index blocks = divide_up(rows, b_.rows);
        for (Index i = 0; i < blocks; ++i) {
          const Index done = rows * i / blocks;
          compute(arguments, scratch, panel, top + done, rows * (i + 1) / blocks - done,
                  i > 0 && b_.depth == b_.k);
        }
      });
    });
    return {};
  }

 private:
  // Panels count on from one matrix to the next.
  Index columns_of(Index panel) const {
    return std::min(b_.tile.columns, b_.n - panel % b_.panels * b_.tile.columns);
  }

  void compute(const Arguments& arguments, float* scratch, Index panel, Index top, Index rows,
               bool is_packed_already) const {
    const Index size = b_.is_half ? 2 : 4;
    const Index matrix = panel / b_.panels;
    const Index left = panel % b_.panels * b_.tile.columns;
    const Index row = matrix * b_.m + top;
    const Index columns = columns_of(panel);
    const Index width = panel_width(isa_, columns);
    const bool packs = b_.packs || width > columns;
    float* const wide_a = scratch + b_.b_floats;
    std::byte* const output = address_of(arguments.outputs[0]) + (row * b_.n + left) * size;
    Segment segment{};
    Product product{.a_rows = a_rows_.data(),
                    .b_stride = packs ? width : b_.n,
                    .c = b_.is_half ? wide_a + b_.a_floats : reinterpret_cast<float*>(output),
                    .c_rows = c_rows_.data(),
                    .rows = rows,
                    .columns = columns,
                    .segments = {&segment, 1}};
    if (width > columns && !is_packed_already) {
      moves_.zero(4, {{width * b_.depth, 0, 1}}, scratch);
    }
    for (Index first = 0; first < b_.k; first += b_.depth) {
      segment.length = std::min(b_.depth, b_.k - first);
      const std::byte* a = address_of(arguments.inputs[0]) + (row * b_.k + first) * size;
      const std::byte* b =
          address_of(arguments.inputs[1]) + c_.weight_index(matrix, left, first, 0) * size;
      if (b_.is_half) moves_.widen({{segment.length, 1, 1}, {rows, b_.k, b_.depth}}, a, wide_a);
      if (packs && !is_packed_already) {
        moves_.to_floats(c_.dtype,
                         {{columns, c_.weight_index(0, 1, 0, 0), 1},
                          {segment.length, c_.weight_index(0, 0, 1, 0), width}},
                         b, scratch);
      }
      product.a = b_.is_half ? wide_a : reinterpret_cast<const float*>(a);
      product.b = packs ? scratch : reinterpret_cast<const float*>(b);
      if (first + segment.length == b_.k) product.activation = c_.activation;
      multiply_(product, b_.tile.rows);
      product.start = Product::Start::accumulate;
    }
    if (b_.is_half) {
      moves_.narrow({{columns, 1, 1}, {rows, b_.tile.columns, b_.n}}, product.c, output);
    }
  }

  Convolution c_;
  MatrixBlocks b_;
  Isa isa_;
  Multiply multiply_;
  Moves moves_;
  std::vector<Index> a_rows_;
  std::vector<Index> c_rows_;
  Schedule schedule_;
};

Space space(const Problem& problem, const CpuDevice& device) {
  const Convolution c = Convolution::of(problem);
  const Isa isa = device.isa();
  const Index n = c.group_outputs();
  const bool lies_ready = c.transposed && c.dtype == DataType::f32;
  // Rows of B that are far apart or unaligned cost every tile that reads them.
  const bool is_compact = n % lanes_of(isa) == 0 && n <= 4 * lanes_of(isa);
  Space space;
  add_tile_axis(space, isa, c.batch, n);
  space.axis("block_depth", up_to(c.group_channels(), {64, 128, 256, 512, 1024}), 256)
      .axis("pack", lies_ready ? std::vector<Value>{0, 1} : std::vector<Value>{1},
            is_compact || c.batch <= 16 ? 0 : 1)
      .footprint([=](const Config& config) {
        return Footprint{4 * MatrixBlocks(c, config, isa).scratch * config.number("threads")};
      });
  add_threading(space, problem, device,
                [=](const Config& config) { return MatrixBlocks(c, config, isa).units; });
  return space;
}

}  // namespace

Algorithm cpu_tiled() {
  return algorithm(
      space, [](const Problem& problem, const Config& config, CpuDevice& device, const Constants&) {
        return make_kernel<Tiled>(Convolution::of(problem), config, device);
      });
}

}  // namespace hone::internal::matmul
