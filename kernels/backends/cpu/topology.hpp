// The cores of a CPU, by kind.
#pragma once

#include <string>
#include <vector>

#include "kernels/core/error.hpp"
#include "kernels/core/tensor.hpp"

namespace hone::internal::cpu {

// A vector width and its baseline instructions. The name is part of a device's identity, so a later
// addition to one of these is an extension and never another value here.
enum class Isa { scalar, neon, avx2, avx512 };

std::string_view to_string(Isa isa);

// Floats in a vector.
constexpr int lanes_of(Isa isa) {
  return isa == Isa::avx512 ? 16 : (isa == Isa::avx2 ? 8 : (isa == Isa::neon ? 4 : 1));
}

// What a microkernel is picked for.
struct Core {
  Isa isa = Isa::scalar;
  bool is_in_order = false;  // Any of the device's is. What suits those costs the others little.
};

struct Topology {
  struct Kind {
    std::string name;        // Of the core's design, not of how many there are.
    std::vector<int> cores;  // The system's numbers for those that this process may use.
    Index capacity = 0;      // Linux's rating of its speed, up to 1024. Zero if it has none.
  };

  // Instructions that a variant may use beside those of `isa`, where DeviceInfo lists them.
  struct Extension {
    Isa isa;
    std::string name;
  };

  std::string name;
  std::vector<Kind> kinds;  // Fastest first.
  std::vector<Isa> isas;    // Those that this build can use here, best first.
  Index largest_cache = 0;  // In bytes. Zero if it is not known.
  std::vector<Extension> extensions;
  double clock = 3e9;  // Of the fastest core, in hertz. Virtual machines don't say.

  static Result<Topology> detect();
};

}  // namespace hone::internal::cpu
