// Most data movement is a few strided copies. An operator describes itself so, and one engine on
// each backend does the work.
#pragma once

#include <vector>

#include "kernels/core/tensor.hpp"

namespace hone::internal {

// For every index i within the sizes:
//   output[target_offset + i . target_strides] = inputs[input][source_offset + i . source_strides]
// Everything counts elements. The copies of one problem write each output element exactly once.
struct StridedCopy {
  static constexpr int kZeros = -1;  // As `input`: writes zeros, and reads nothing.

  struct Dimension {
    Index size = 1;
    Index source_stride = 0;
    Index target_stride = 0;
    bool operator==(const Dimension&) const = default;
  };

  int input = 0;
  Index source_offset = 0;
  Index target_offset = 0;
  std::vector<Dimension> dimensions;

  static StridedCopy over(const Shape& sizes, const Shape& source_strides,
                          const Shape& target_strides);

  Index elements() const;

  // The same copy in the fewest dimensions, at least one, by falling target stride.
  StridedCopy merged() const;
};

}  // namespace hone::internal
