// The families of GPU whose defaults differ, and what a kernel costs on the mobile ones. The costs
// follow Mesa's compilers; scripts/measure_mobile_gpus.py holds the defaults against those.
#pragma once

#include <string_view>

namespace hone::internal::gpu {

enum class Architecture {
  other,         // Taken to be like NVIDIA's.
  bifrost,       // Older Malis, whose arithmetic is slower.
  valhall,       // A Mali has 64 registers, and a load costs it as much as 64 multiplications.
  early_adreno,  // Before the 660, a load from a buffer costs several of one from an image.
  adreno,  // Many registers, but each costs waves in flight. Loads cost little but their addresses.
};

constexpr bool is_adreno(Architecture architecture) {
  return architecture >= Architecture::early_adreno;
}

// From the name that the driver gives.
Architecture architecture_of(std::string_view name);

// For a driver that doesn't say. The early Adrenos have one to four, and the rest vary widely.
constexpr int usual_compute_units(Architecture architecture) {
  return architecture == Architecture::early_adreno ? 2 : 8;
}

// What one invocation does.
struct InvocationWork {
  double arithmetic = 0;  // In instructions, with those for addresses.
  double loads = 0;       // From buffers.
  double texels = 0;
  double stores = 0;
  double shared = 0;  // Loads and stores of shared memory.
};

// In a multiplication's time.
double cost_on(Architecture architecture, const InvocationWork& work);

// How many times longer it takes for holding this many floats in registers.
double pressure_on(Architecture architecture, double registers);

}  // namespace hone::internal::gpu
