// Estimates from timing samples, which a busy machine spoils now and then by a large factor. Each
// works on logarithms and leaves out the highest and lowest fifth.
#pragma once

#include <span>

#include "results/records.hpp"

namespace hone::internal {

double typical_seconds(std::span<const double> samples);

// How many times faster `after` is than `before`, from two or more samples taken in pairs. The
// interval is Tukey and McLaughlin's for a trimmed mean.
Gain paired_gain(std::span<const double> before, std::span<const double> after,
                 double confidence = 0.95);

}  // namespace hone::internal
