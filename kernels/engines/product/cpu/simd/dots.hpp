// The microkernel of a product with too few columns to fill a vector. Each 16 bytes of a vector
// hold four steps of one column's depth, and four floats of a row of A are repeated against them.
// The four partial sums are added at the end.
#pragma once

#include "kernels/backends/cpu/topology.hpp"
#include "kernels/core/activation.hpp"

namespace hone::internal::cpu {

// Of each step. A lone column has the whole vector.
constexpr Index dot_depth(Isa isa, Index columns, Index depth) {
  return isa == Isa::scalar || (columns == 1 && depth >= lanes_of(isa)) ? lanes_of(isa) : 4;
}

// A panel is up to a vector of columns. At each step its weights take this many vectors, and column
// c is in vector c % vectors, as its block c / vectors.
constexpr Index dot_vectors(Isa isa, Index columns) {
  return isa == Isa::scalar ? columns : divide_up(4 * columns, lanes_of(isa));
}

// All of A's and C's rows are dense.
struct Dots {
  const float* a;
  Index depth;  // At least one step.
  float* c;
  Index rows;
  Index columns;

  // For each panel, a vector of bias and then its steps. A last step that is not whole ends with
  // the depth, and so has zeros first.
  const float* b;
};

using MultiplyDots = void (*)(const Dots& dots, const Epilogue& activation);
MultiplyDots multiply_dots_for(Isa isa);

}  // namespace hone::internal::cpu
