// The pairing that space_to_depth, depth_to_space and reorg share: a wide tensor, and a deep one
// whose channels hold the wide one's blocks of pixels.
#pragma once

#include "kernels/core/problem.hpp"
#include "kernels/geometry/strided_copy.hpp"

namespace hone::internal {

struct Blocks {
  Shape wide;  // N x C x H*block x W*block
  Shape deep;  // N x C*block*block x H x W
  Index block = 1;
  bool channel_major = false;  // Deep channels run (c, y, x), ONNX's CRD, and not (y, x, c).

  // The shape rule from wide to deep. `word` is the operator's name for the block.
  static Result<Shape> deepen(const Shape& wide, Index block, std::string_view word);

  // The row-major index in the wide tensor of an element of the deep one.
  Index wide_index(Index deep_index) const;

  StridedCopy wide_to_deep(Layout layout) const;
};

// `input`, `block` and `mode`.
std::vector<Attribute> block_attributes();

}  // namespace hone::internal
