// hone's own floating-point mode: round to nearest, no traps, and denormals taken as zero, since
// they cost some CPUs a hundred cycles each. Kernels are prepared and run in it, whatever the
// app's.
#pragma once

#include <cstdint>

namespace hone::internal {

// Holds the calling thread in that mode, and then puts back what it had. Where the mode is already
// right it only reads a register, so one around a network spares each of its kernels the switch.
class FloatMode {
 public:
  FloatMode();
  FloatMode(const FloatMode&) = delete;
  FloatMode& operator=(const FloatMode&) = delete;
  ~FloatMode();

 private:
  std::uint64_t callers_;
};

}  // namespace hone::internal
