// What a step can't do without. Over a device's rates, it is a time that the step can't beat.
#pragma once

#include "kernels/core/config.hpp"
#include "kernels/core/problem.hpp"

namespace hone::internal {

struct LeastWork {
  // Of the config's own algorithm: Winograd's products, or those that touch no padding.
  double flops = 0;

  // One pass over the outputs, the constants, and the part of each input that is read.
  Index bytes = 0;

  // What it computes in: "f32", "f16", "int8", "i32", or nothing for data movement. `rate` is that
  // arithmetic's nominal peak, as a multiple of f32's.
  std::string_view math;
  double rate = 1;

  static LeastWork of(const Problem& problem, const Config& config);
};

}  // namespace hone::internal
