#include "kernels/engines/product/gpu/weight_rows.hpp"

#include <algorithm>

namespace hone::internal::gpu {

WeightRows::WeightRows(const Convolution& c, std::span<const float> weights)
    : channels_(c.group_channels()),
      taps_(c.kernel.area()),
      outputs_(c.group_outputs()),
      values_(weights.size()) {
  // The operand is a series of matrices with a row for each output. Each is transposed in squares.
  constexpr Index kSide = 16;
  const Index terms = c.weight_index(0, 1, 0, 0);
  for (Index matrix = 0; matrix < std::ssize(weights); matrix += outputs_ * terms) {
    for (Index first_term = 0; first_term < terms; first_term += kSide) {
      for (Index first_out = 0; first_out < outputs_; first_out += kSide) {
        for (Index term = first_term; term < std::min(first_term + kSide, terms); ++term) {
          for (Index out = first_out; out < std::min(first_out + kSide, outputs_); ++out) {
            values_[matrix + term * outputs_ + out] = weights[matrix + out * terms + term];
          }
        }
      }
    }
  }
}

}  // namespace hone::internal::gpu
