// The patches under a convolution's kernel, as pieces that can be copied whole.
#pragma once

#include <algorithm>

#include "kernels/geometry/convolution.hpp"

namespace hone::internal::cpu {

// For output pixels `first` to `last` of one image, and one tap, calls `visit(pixel, count, input)`
// for each stretch of pixels in order. `input` is the input pixel under the stretch's first, with
// the rest a stride apart; it is negative where the stretch lies in the padding.
template <typename Visit>
void for_each_tap_stretch(const Convolution& conv, Index first, Index last, Index tap,
                          const Visit& visit) {
  const Index width = conv.output.width;
  const Index stride = conv.stride.width;
  const Index top = tap / conv.kernel.width * conv.dilation.height - conv.pad.top;
  const Index left = tap % conv.kernel.width * conv.dilation.width - conv.pad.left;
  const Index inside_from = divide_up(std::max<Index>(-left, 0), stride);
  const Index inside_to = divide_up(std::max<Index>(conv.input.width - left, 0), stride);
  for (Index row = first / width; row * width < last; ++row) {
    const Index start = row * width;
    const Index begin = std::max<Index>(first - start, 0);
    const Index end = std::min(last - start, width);
    const Index y = row * conv.stride.height + top;
    const Index low = y >= 0 && y < conv.input.height ? std::clamp(inside_from, begin, end) : end;
    const Index high = std::clamp(inside_to, low, end);
    if (begin < low) visit(start + begin, low - begin, -1);
    if (low < high) visit(start + low, high - low, y * conv.input.width + low * stride + left);
    if (high < end) visit(start + high, end - high, -1);
  }
}

// The same layer with each image as one row, where that changes nothing, so that stretches are
// long.
inline Convolution with_long_rows(Convolution conv) {
  if (conv.is_pointwise()) conv.input = conv.output = {1, conv.input.area()};
  return conv;
}

}  // namespace hone::internal::cpu
