// A convolution's weights with the outputs running fastest, which is how products read them.
// Packing straight from the operand's order would miss the cache on every element, so a band of
// channels is transposed when one of them is first asked for.
#pragma once

#include <span>
#include <vector>

#include "kernels/geometry/convolution.hpp"

namespace hone::internal::gpu {

class WeightRows {
 public:
  // Unless the channels will be asked for in order, the one band has them all.
  WeightRows(const Convolution& c, std::span<const float> weights, bool is_in_order);

  // The weight for each of the group's outputs. It lasts until another channel is asked for.
  std::span<const float> row(Index group, Index channel, Index tap) {
    if (values_.empty()) return weights_.subspan(c_.weight_index(group, 0, channel, tap), outputs_);
    if (channel < first_ || channel >= first_ + band_) transpose_band(channel - channel % band_);
    return {&values_[((group * band_ + channel - first_) * c_.kernel.area() + tap) * pitch_],
            static_cast<std::size_t>(outputs_)};
  }

 private:
  void transpose_band(Index first);

  const Convolution& c_;
  std::span<const float> weights_;
  Index outputs_;
  Index pitch_;
  Index band_;
  Index first_;
  std::vector<float> values_;  // None where the operand has its outputs side by side already.
};

}  // namespace hone::internal::gpu
