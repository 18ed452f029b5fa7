// Copies of a box of elements between two strided views. Each call picks its loop from the
// strides: runs, repeats, an interleave, a transpose in registers, or one element at a time. None
// touches memory outside the box.
#pragma once

#include "kernels/backends/cpu/topology.hpp"
#include "kernels/geometry/strided_copy.hpp"

namespace hone::internal::cpu {

// Fastest when the columns are contiguous in the target, and either they or the rows in the source.
struct Box {
  StridedCopy::Dimension columns;
  StridedCopy::Dimension rows;
  StridedCopy::Dimension layers;
};

struct Moves {
  void (*copy)(Index element_bytes, const Box& box, const void* source, void* target);
  void (*zero)(Index element_bytes, const Box& box, void* target);

  // As copy, from f16 to f32 and from f32 to f16. The target's columns are contiguous.
  void (*widen)(const Box& box, const void* source, float* target);
  void (*narrow)(const Box& box, const float* source, void* target);

  // Copies with stores that go past the caches. Other threads may see them only after fence().
  void (*stream)(const void* source, void* target, Index bytes);
  // The same for a box of interleaved ways that needs no pass through the cache. False for any
  // other.
  bool (*stream_regrouped)(Index element_bytes, const Box& box, const void* source, void* target);
  void (*fence)();

  // A transpose in which each column of the target has its own source:
  // target[row * target_stride + column] = source[offsets[column] + row].
  void (*collect)(Index element_bytes, const void* source, const Index* offsets, Index columns,
                  Index rows, void* target, Index target_stride);

  // The same on AVX-512 alone, for up to 16 rows of 32-bit elements. A row whose bit is clear in
  // masks[column % period] gets a zero, and its source is not touched. The masks go on for 15 more.
  void (*collect_masked)(const void* source, const Index* offsets, const std::uint16_t* masks,
                         Index period, Index columns, Index rows, void* target,
                         Index target_stride) = nullptr;

  // Between a tensor of f32 or f16 and floats.
  void to_floats(DataType dtype, const Box& box, const void* source, float* target) const {
    dtype == DataType::f16 ? widen(box, source, target) : copy(4, box, source, target);
  }
  void from_floats(DataType dtype, const Box& box, const float* source, void* target) const {
    dtype == DataType::f16 ? narrow(box, source, target) : copy(4, box, source, target);
  }
};

Moves moves_for(Isa isa);

}  // namespace hone::internal::cpu
