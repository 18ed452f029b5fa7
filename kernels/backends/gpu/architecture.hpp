// The families of GPU whose defaults differ, and what a kernel costs on the mobile ones. The costs
// follow Mesa's compilers; scripts/measure_mobile_gpus.py holds the defaults against those.
#pragma once

#include <string_view>

namespace hone::internal::gpu {

enum class Architecture {
  other,    // Taken to be like NVIDIA's.
  bifrost,  // Older Malis.
  valhall,  // A Mali has 64 registers, and a load costs it as much as 64 multiplications.
  adreno,  // Many registers, but each costs waves in flight. Loads cost little but their addresses.
};

// From the name that the driver gives.
Architecture architecture_of(std::string_view name);

// What one invocation does.
struct InvocationWork {
  double arithmetic = 0;  // In instructions, with those for addresses.
  double loads = 0;       // From buffers.
  double texels = 0;
  double stores = 0;
};

// In instructions.
double cost_on(Architecture architecture, const InvocationWork& work);

// How many times longer it takes for holding this many floats in registers.
double pressure_on(Architecture architecture, double registers);

}  // namespace hone::internal::gpu
