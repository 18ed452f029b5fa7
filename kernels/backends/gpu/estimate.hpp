// A GPU variant counts its work, and this turns the count into seconds.
//
// The rates are an H100's for each compute unit and cycle, so a device brings only its units and
// its clock. Elsewhere they say which way a choice pulls, and little of the time itself.
#pragma once

#include "kernels/backends/gpu/device.hpp"

namespace hone::internal::gpu {

// A compute unit issues four instructions a cycle, each for a warp of 32 invocations.
inline constexpr double kWarp = 32;
inline constexpr double kIssueRate = 4;

// In cycles.
inline constexpr double kLaunch = 6000;
inline constexpr double kLatency = 420;  // Of a load.

// How many times longer work takes for being staged in shared memory that is only the cache.
inline constexpr double kEmulatedSharing = 4;

// Of a whole run.
struct Work {
  double launches = 1;
  double bytes = 0;         // Read and written, the operands included.
  double instructions = 0;  // Of all the invocations.
  double chain = 0;         // Loads that one invocation waits for, one after another.
};

double seconds_of(const Work& work, const Limits& limits);

// A launch that follows another, and does little but move bytes.
double pass_cycles(double bytes, const Limits& limits);

Rates rates_of(const Limits& limits);

}  // namespace hone::internal::gpu
