// How unlike a stored choice's device is to the one at hand, in the units of ProblemIndex.
#pragma once

#include <optional>

#include "results/records.hpp"

namespace hone::internal {

// Past this distance, a rule that knows the shape does better than a choice made for another.
inline constexpr double kFarthestChoice = 6;

// Nothing for another backend.
std::optional<double> setup_distance(const DeviceInfo& device, const Setup& setup);

}  // namespace hone::internal
