// A convolution's weights with the outputs running fastest, which is how products read them.
// Packing straight from the operand's order would miss the cache on every element.
#pragma once

#include <span>
#include <vector>

#include "kernels/geometry/convolution.hpp"

namespace hone::internal::gpu {

class WeightRows {
 public:
  WeightRows(const Convolution& c, std::span<const float> weights);

  // The weight for each of the group's outputs.
  std::span<const float> row(Index group, Index channel, Index tap) const {
    return std::span(values_).subspan(((group * channels_ + channel) * taps_ + tap) * outputs_,
                                      outputs_);
  }

 private:
  Index channels_;
  Index taps_;
  Index outputs_;
  std::vector<float> values_;
};

}  // namespace hone::internal::gpu
