// How unlike a stored choice's device is to the one at hand, in the units of ProblemIndex.
#pragma once

#include <optional>

#include "results/records.hpp"

namespace hone::internal {

// Nothing for another backend.
std::optional<double> setup_distance(const DeviceInfo& device, const Setup& setup);

}  // namespace hone::internal
