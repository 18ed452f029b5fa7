// Arithmetic on runs of floats. The target may be either source, and nothing past `count` is
// touched.
#pragma once

#include "kernels/backends/cpu/topology.hpp"
#include "kernels/core/activation.hpp"

namespace hone::internal::cpu {

struct Elementwise {
  void (*add)(const float* a, const float* b, float* to, Index count, const Activation& activation);

  // The largest, or the sum times `scale`, of `runs` runs that start `stride` apart.
  using Reduce = void (*)(const float* from, Index runs, Index stride, float* to, Index count,
                          float scale);
  Reduce largest;
  Reduce sum;
};

Elementwise elementwise_for(Isa isa);

}  // namespace hone::internal::cpu
