// The microkernels of quantised products. Each adds exact 32-bit sums of products of bytes, so none
// saturates. They allocate nothing and schedule nothing.
#pragma once

#include <span>

#include "kernels/engines/pointwise/cpu/simd/bytes.hpp"

namespace hone::internal::cpu {

// The instruction that multiplies. `widening` takes 16-bit numbers and is on every CPU. The others
// take bytes, and but for `pairs` are named as DeviceInfo::extensions names them.
//
// `pairs` is for NEON with no dot product. It adds two products in 16 bits, and two of those to a
// sum. Twice -128 squared would not fit, so one product is subtracted, with its input complemented:
// -(~a) w is a w + w. So a sum gains the weights of the first 8 steps in each 16. Of those 8 steps,
// and of the other 8, column `c` takes pair `c ^ i` at the `i`th multiplication.
enum class Dot { widening, vnni, dotprod, i8mm, amx, pairs };

// How an instruction wants its operands.
struct DotShape {
  Index element = 1;       // The bytes of an input or a weight.
  Index group = 4;         // Steps of depth whose weights lie together, for each column in turn.
  Index step = 4;          // A segment's depth is a multiple of this.
  Index rows = 6;          // Of a full tile,
  Index vectors = 4;       // and its width.
  bool is_signed = false;  // The inputs are, like the weights.
  bool takes_starts = false;
};

constexpr DotShape shape_of(Isa isa, Dot dot) {
  const Index vectors = isa == Isa::avx512 || isa == Isa::neon ? 4 : 2;
  if (dot == Dot::vnni) return {.vectors = vectors};
  if (dot == Dot::amx) return {.step = 64, .rows = 16};
  if (dot == Dot::dotprod) return {.step = 16, .rows = 5, .is_signed = true, .takes_starts = true};
  if (dot == Dot::i8mm) return {.group = 8, .step = 16, .is_signed = true, .takes_starts = true};
  if (dot == Dot::pairs)
    return {.group = 16, .step = 16, .rows = 4, .is_signed = true, .takes_starts = true};
  if (isa == Isa::neon)
    return {.element = 2, .group = 1, .step = 8, .rows = 5, .takes_starts = true};
  return {.element = 2, .group = 2, .vectors = vectors};
}

// Rows of `count` bytes, to follow each other. Each is flipped, and widened if the instruction
// wants that.
struct ByteRows {
  const std::uint8_t* from = nullptr;
  Index from_pitch = 0;
  std::uint8_t* to = nullptr;
  Index rows = 0;
  Index count = 0;
  std::uint8_t flip = 0;
};

// In bytes, from the start of each row.
struct ByteSegment {
  Index offset = 0;
  Index length = 0;
};

// sums = a * b, for one panel of b, which has the segments' steps in turn. With AMX the rows are
// evenly spaced, it touches a multiple of 16 of them, and each 16 columns are a panel to
// themselves.
struct IntegerProduct {
  const std::uint8_t* a = nullptr;
  const Index* a_rows = nullptr;  // With one to spare.
  Index rows = 0;
  std::span<const ByteSegment> segments;
  Index depth = 0;  // Of all the segments.
  const std::uint8_t* b = nullptr;
  Index vectors = 1;             // The panel's width, and the pitch of the sums.
  std::int32_t* sums = nullptr;  // With room for whole tiles.

  // What the next product will read of b, which is fetched a little at each step of this one.
  std::span<const std::uint8_t> next;

  // Where DotShape::takes_starts, what each column's sums start at. Null for zero.
  const std::int32_t* starts = nullptr;
};

// Rows of sums on their way to the output, up to four vectors wide. The arrays have an entry for
// each column, and are readable to the end of a vector.
struct Finishing {
  std::int32_t* sums = nullptr;
  Index rows = 0;
  Index columns = 0;

  // The sums are of the inputs as they are, so the zero point times these is taken off. There are
  // none if the sums started from that.
  const std::int32_t* weight_sums = nullptr;
  std::int32_t zero_point = 0;

  // Likewise, where the weights still have theirs. The sums of the rows are a vector apart.
  const std::int32_t* row_sums = nullptr;
  const std::int32_t* weight_zero_points = nullptr;

  const float* factors = nullptr;
  const float* offsets = nullptr;
  std::uint8_t* output = nullptr;
  Index output_step = 0;  // In bytes.
  const std::uint8_t* residual = nullptr;
  Index residual_step = 0;
};

// A depthwise layer's row of outputs, with the pixels' channels end to end. Each tap is as long a
// run of bytes, which is readable to the end of a vector.
//
// The constants are for a vector of bytes each, and recur after `period` of them. One has the
// sums' starts, the weights of DotShape::group taps at a time, the factors and the
// offsets. Each channel is at its spread_place().
struct DepthwiseRun {
  const std::uint8_t* input = nullptr;
  std::span<const Index> taps;  // A multiple of the group,
  Index own_taps = 0;           // of which the first so many have weights.
  const std::uint8_t* constants = nullptr;
  Index period = 1;
  std::int32_t start_factor = 1;
  Index count = 0;
  std::uint8_t* output = nullptr;
  const std::uint8_t* residual = nullptr;
};

struct IntegerKernels {
  void (*copy)(const ByteRows& rows);
  void (*copy_bytes)(const ByteRows& rows);  // Never widens.
  void (*multiply)(const IntegerProduct& product);
  void (*finish)(const Finishing& finishing, const ByteEpilogue& epilogue);
  void (*depthwise)(const DepthwiseRun& run, const ByteEpilogue& epilogue);  // Up to `dotprod`.

  // A thread calls these around its products.
  void (*enter)() = [] {};
  void (*leave)() = [] {};
};

IntegerKernels integer_kernels_for(Core core, Dot dot);

}  // namespace hone::internal::cpu
