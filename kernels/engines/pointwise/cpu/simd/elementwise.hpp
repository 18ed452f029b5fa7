// Arithmetic on runs of floats. The target may be either source, and nothing past `count` is
// touched.
#pragma once

#include "kernels/backends/cpu/topology.hpp"
#include "kernels/core/tensor.hpp"

namespace hone::internal::cpu {

struct Elementwise {
  // The largest, or the sum times `scale`, of `runs` runs that start `stride` apart.
  using Reduce = void (*)(const float* from, Index runs, Index stride, float* to, Index count,
                          float scale);
  Reduce largest;
  Reduce sum;
};

Elementwise elementwise_for(Isa isa);

}  // namespace hone::internal::cpu
