// The choice, for data movement, of writing the output past the caches. That saves reading each
// line before it is written, and loses the output for whoever reads it next.
#pragma once

#include "kernels/core/space.hpp"
#include "kernels/cpu/topology.hpp"

namespace hone::internal::cpu {

// Adds the axis `stream`. Arm cores find such writes by themselves.
inline void add_stream_axis(Space& space, Isa isa, Index output_bytes) {
  constexpr Index kPastMostCaches = Index{24} << 20;
  if (isa == Isa::avx2 || isa == Isa::avx512) {
    space.axis("stream", {0, 1}, output_bytes >= kPastMostCaches ? 1 : 0);
  }
}

}  // namespace hone::internal::cpu
