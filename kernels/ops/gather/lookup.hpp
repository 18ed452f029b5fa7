// A gather as a box over its output, whatever the layouts. For every index i within the sizes:
//   output[i] = table[i . table_strides + indices[i . index_strides] * entry_stride]
#pragma once

#include <algorithm>

#include "kernels/core/problem.hpp"

namespace hone::internal::gather {

struct Lookup {
  // In the fewest dimensions, at least one, and in the output's order. Each steps through either
  // the table or the indices.
  Shape sizes;
  Shape table_strides;
  Shape index_strides;
  Index entries = 1;
  Index entry_stride = 1;

  static Lookup of(const Problem& problem);
};

// Negative indices count from the end, and those out of range are clamped.
inline Index entry_at(Index index, Index entries) {
  return std::clamp<Index>(index < 0 ? index + entries : index, 0, entries - 1);
}

}  // namespace hone::internal::gather
