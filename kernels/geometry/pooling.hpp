// A pool's geometry in either layout: `planes` images of pixels that are `depth` elements long. In
// NCHW a plane is one channel, and in NHWC it is a whole image.
#pragma once

#include <algorithm>

#include "kernels/core/problem.hpp"

namespace hone::internal::pool {

struct Pooling {
  // The part of a window that lies within the input, along one axis. It is never empty.
  struct Span {
    Index first = 0;
    Index count = 0;
  };

  Index planes = 1;
  Index depth = 1;
  Size2 input;
  Size2 output;
  Size2 kernel;
  Size2 stride;
  Padding pad;
  bool is_max = false;
  bool counts_pad = false;

  static Pooling of(const Problem& problem, Layout layout);

  Span rows(Index y) const {
    return clip(y * stride.height - pad.top, kernel.height, input.height);
  }
  Span columns(Index x) const {
    return clip(x * stride.width - pad.left, kernel.width, input.width);
  }

  // Of an average whose window holds this many of the input's pixels.
  Index divisor(Index pixels) const { return counts_pad ? kernel.area() : pixels; }

 private:
  static Span clip(Index start, Index length, Index size) {
    const Index first = std::max<Index>(start, 0);
    return {first, std::min(start + length, size) - first};
  }
};

}  // namespace hone::internal::pool
