// A pool's geometry in either layout: `planes` images of pixels that are `depth` elements long. In
// NCHW a plane is one channel, and in NHWC it is a whole image.
#pragma once

#include <algorithm>

#include "kernels/core/problem.hpp"

namespace hone::internal::pool {

struct Pooling {
  // The taps of a window that lie within the input, along one axis. There is always one.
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
  Size2 dilation;
  Padding pad;
  bool is_max = false;
  bool counts_pad = false;

  static Pooling of(const Problem& problem, Layout layout);

  Span rows(Index y) const {
    return clip(y * stride.height - pad.top, kernel.height, dilation.height, input.height);
  }
  Span columns(Index x) const {
    return clip(x * stride.width - pad.left, kernel.width, dilation.width, input.width);
  }

  // From a window's first tap to its last.
  Size2 extent() const {
    return {(kernel.height - 1) * dilation.height + 1, (kernel.width - 1) * dilation.width + 1};
  }

  // Of an average whose window holds this many of the input's pixels.
  Index divisor(Index pixels) const { return counts_pad ? kernel.area() : pixels; }

  static Span clip(Index start, Index taps, Index step, Index size) {
    const auto taps_before = [=](Index place) {
      const Index gap = std::max<Index>(place - start, 0);
      return std::min(step == 1 ? gap : divide_up(gap, step), taps);
    };
    return {start + taps_before(0) * step, taps_before(size) - taps_before(0)};
  }
};

}  // namespace hone::internal::pool
