#include "kernels/engines/product/gpu/weight_rows.hpp"

#include <algorithm>

namespace hone::internal::gpu {
namespace {

constexpr Index kBandTerms = 64;

// A few rows at a time, each of which is read in order.
template <Index kRows>
Index transpose_rows(const float* from, Index stride, Index row, Index rows, Index columns,
                     float* to, Index pitch) {
  for (; row + kRows <= rows; row += kRows) {
    for (Index column = 0; column < columns; ++column) {
#pragma GCC unroll 8
      for (Index i = 0; i < kRows; ++i) {
        to[column * pitch + row + i] = from[(row + i) * stride + column];
      }
    }
  }
  return row;
}

}  // namespace

// A pitch that is no large power of two spreads the rows over the cache's sets.
WeightRows::WeightRows(const Convolution& c, std::span<const float> weights, bool is_in_order)
    : c_(c),
      weights_(weights),
      outputs_(c.group_outputs()),
      pitch_(outputs_ + (outputs_ % 64 == 0 ? 16 : 0)),
      band_(std::min(is_in_order ? divide_up(kBandTerms, c.kernel.area()) : kMaxElements,
                     c.group_channels())),
      first_(-band_) {
  if (outputs_ > 1 && c.weight_index(0, 1, 0, 0) > 1) {
    values_.resize(c.groups * band_ * c.kernel.area() * pitch_);
  }
}

void WeightRows::transpose_band(Index first) {
  first_ = first;
  const Index taps = c_.kernel.area();
  const Index channels = std::min(band_, c_.group_channels() - first);
  const Index together = c_.transposed ? 1 : channels;  // Whose taps lie in one run.
  const Index stride = c_.weight_index(0, 1, 0, 0);
  for (Index group = 0; group < c_.groups; ++group) {
    for (Index channel = 0; channel < channels; channel += together) {
      const float* from = &weights_[c_.weight_index(group, 0, first + channel, 0)];
      float* to = &values_[(group * band_ + channel) * taps * pitch_];
      const Index done = transpose_rows<8>(from, stride, 0, outputs_, together * taps, to, pitch_);
      transpose_rows<1>(from, stride, done, outputs_, together * taps, to, pitch_);
    }
  }
}

}  // namespace hone::internal::gpu
