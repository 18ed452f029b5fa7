// With math=f16, a product may round its factors to f16, and add a few products at a time in f16.
// Its tensors keep their type, and variants that compute in f32 still serve it.
#pragma once

#include <algorithm>
#include <cmath>
#include <vector>

#include "kernels/core/attributes.hpp"

namespace hone::internal {

// `attributes`, followed by `math`.
inline std::vector<Attribute> with_math(std::vector<Attribute> attributes) {
  attributes.push_back({"math", Attribute::Kind::word, "f32", 0, {"f32", "f16"}});
  return attributes;
}

// The power of two that an output's weights are divided by before they are rounded, and its sums
// multiplied by. It brings `magnitude` just below one. Where that bounds the weights of the terms
// that are added in f16, their sum can't pass the largest input, and so can't overflow.
inline float weight_scale(double magnitude) {
  constexpr double kRoomForRounding = 1.05;
  if (!std::isfinite(magnitude) || magnitude == 0) return 1;
  return std::ldexp(1.0F, std::clamp(std::ilogb(magnitude * kRoomForRounding) + 1, -120, 120));
}

}  // namespace hone::internal
