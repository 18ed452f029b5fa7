// Most data movement is a few strided copies. An operator describes itself so, and one engine on
// each backend does the work.
#pragma once

#include <vector>

#include "kernels/core/tensor.hpp"

namespace hone::internal {

// For every index i within the sizes:
//   output[target_offset + i . target_strides] = inputs[input][source_offset + i . source_strides]
// Everything counts elements. A source stride may be zero or negative. The copies of one problem
// write each output element exactly once.
struct StridedCopy {
  static constexpr int kFill = -1;  // As `input`: writes `fill`. Its source strides are zero.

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
  std::uint32_t fill = 0;  // An element's bits.

  static StridedCopy over(const Shape& sizes, const Shape& source_strides,
                          const Shape& target_strides);

  Index elements() const;

  // Whether it has a source, and every step goes forward in it.
  bool reads_forward() const;

  // The same copy in the fewest dimensions, at least one, by falling target stride.
  StridedCopy merged() const;
};

// The fills that, with a box of `inner` at `corner`, make up a box of `outer` at `offset`.
std::vector<StridedCopy> margins(Shape outer, const Shape& inner, const Shape& corner,
                                 const Shape& strides, Index offset, std::uint32_t fill);

// The offset of the element at `place`.
Index offset_at(const Shape& place, const Shape& strides);

}  // namespace hone::internal
