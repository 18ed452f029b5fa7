// The choice, for data movement, of writing the output past the caches. That saves reading each
// line before it is written, and loses the output for whoever reads it next.
#pragma once

#include "kernels/backends/cpu/topology.hpp"
#include "kernels/core/space.hpp"

namespace hone::internal::cpu {

// For outputs that are past the caches of most CPUs.
inline bool streams_by_default(Index output_bytes) { return output_bytes >= Index{28} << 20; }

// Adds the axis `stream`. Arm cores find such writes by themselves.
inline void add_stream_axis(Space& space, Isa isa, Index output_bytes) {
  if (isa == Isa::avx2 || isa == Isa::avx512) {
    space.axis("stream", {0, 1}, streams_by_default(output_bytes) ? 1 : 0);
  }
}

}  // namespace hone::internal::cpu
