// The matrix-product microkernel, which serves gemm, conv, deconv and Winograd.
//
//                          columns
//                        +---------+
//                  depth |    B    |  one panel; its rows are `b_stride` apart
//           depth        +---------+
//        +---------+     +---------+
//   rows |    A    |     |    C    |  row r of A starts at a + a_rows[r], and of C at c + c_rows[r]
//        +---------+     +---------+
//
// A tile of C stays in registers while elements of A are broadcast against vectors of B. The depth
// is a list of segments, so a convolution's taps are read in place, and those in the padding are
// left out. It allocates nothing and schedules nothing.
#pragma once

#include <span>

#include "kernels/backends/cpu/topology.hpp"
#include "kernels/core/activation.hpp"

namespace hone::internal::cpu {

struct Segment {
  Index a;  // Floats from the start of each row of A.
  Index b;  // Rows of B.
  Index length;
};

struct Product {
  enum class Start { zero, column_bias, row_bias, accumulate };

  const float* a = nullptr;
  const Index* a_rows = nullptr;
  const float* b = nullptr;  // Each row is readable up to panel_width(columns).
  Index b_stride = 0;
  float* c = nullptr;
  const Index* c_rows = nullptr;
  Index rows = 0;
  Index columns = 0;
  std::span<const Segment> segments;
  Start start = Start::zero;
  const float* bias = nullptr;  // A column bias is readable like a row of B.
  Epilogue activation;

  // What the next product will read of B. In a network that comes from memory, so it is fetched a
  // little at each step of this one.
  std::span<const float> next;

  // C and its residual are too large for a core's cache, so each tile fetches its own as it starts.
  bool is_far = false;
};

// The tiles that exist are 1, 2, 3, 4 or 8 vectors wide, and have up to this many rows: as many as
// leave registers for a row of B and an element of A (on NEON, four elements of each row of A).
constexpr int most_tile_rows(Isa isa, int vectors) {
  if (vectors == 8) return isa == Isa::avx512 ? 2 : 1;
  if (vectors == 4) return isa == Isa::avx512 ? 6 : (isa == Isa::neon ? 5 : 2);
  if (vectors == 3) return isa == Isa::avx512 ? 8 : (isa == Isa::neon ? 7 : 4);
  return vectors == 2 && isa != Isa::avx512 && isa != Isa::neon ? 6 : 8;
}

// The width of the narrowest tile that holds `columns`.
constexpr Index panel_width(Isa isa, Index columns) {
  const Index vectors = divide_up(columns, lanes_of(isa));
  return (vectors > 4 ? round_up(vectors, 8) : vectors) * lanes_of(isa);
}

// Does all the rows, in even tiles of at most `tile_rows`.
using Multiply = void (*)(const Product& product, Index tile_rows);
Multiply multiply_for(Core core);

}  // namespace hone::internal::cpu
