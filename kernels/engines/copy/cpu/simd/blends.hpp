// Weighted sums of 1 to 4 runs. One run is copied, whatever its weight.
#pragma once

#include <span>

#include "kernels/backends/cpu/topology.hpp"

namespace hone::internal::cpu {

struct WeightedRun {
  const float* values;
  float weight;
};

struct WeightedOffset {
  std::int32_t offset;  // In elements.
  float weight;
};

struct Blends {
  void (*runs)(std::span<const WeightedRun> runs, Index count, float* target);

  // Makes `pixels` runs of `depth` from a source of f32 or f16, each by the next `taps` (1, 2 or 4)
  // of `table`. It may write up to a vector past the last.
  void (*pixels)(DataType dtype, const void* source, const WeightedOffset* table, Index taps,
                 Index pixels, Index depth, float* target);
};

Blends blends_for(Isa isa);

}  // namespace hone::internal::cpu
