// How unlike a stored choice's problem and device are to those at hand. One unit is about one
// doubling of a channel count. It works on keys as text, since a lookup may weigh thousands.
#pragma once

#include <optional>
#include <string_view>

#include "kernels/core/problem.hpp"
#include "results/records.hpp"

namespace hone::internal {

// Nothing for another operator.
std::optional<double> problem_distance(const Problem& problem, std::string_view key);

// Nothing for another backend.
std::optional<double> setup_distance(const DeviceInfo& device, const Setup& setup);

}  // namespace hone::internal
