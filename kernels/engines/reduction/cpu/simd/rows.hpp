// Sums and scalings of the rows of a matrix of floats, with vectors along its columns.
#pragma once

#include "kernels/backends/cpu/topology.hpp"

namespace hone::internal::cpu {

struct RowSpan {
  const float* first;
  Index rows;
  Index columns;
  Index stride;
};

struct RowLoops {
  // Adds each row, times its factor, to `sums`. Without `factors` each is one.
  void (*add)(RowSpan matrix, const float* factors, float* sums);

  // Multiplies each column by its factor. `target` has the matrix's stride, and may be the matrix.
  void (*scale)(RowSpan matrix, const float* factors, float* target);
};

RowLoops row_loops_for(Isa isa);

}  // namespace hone::internal::cpu
