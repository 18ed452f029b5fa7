// What a device is measured to do at best, and from that the least time that a step can take.
#pragma once

#include <string_view>
#include <vector>

#include "kernels/core/variant.hpp"
#include "kernels/graph/least_work.hpp"

namespace hone::internal {

struct DeviceLimits {
  // The bytes a second over a working set of this size, and so of the cache that holds it.
  struct Bandwidth {
    Index bytes = 0;
    double rate = 0;
  };

  struct Limit {
    double seconds = 0;
    std::string_view name;  // "arithmetic", "bandwidth" or "launch"
  };

  double flops = 0;
  double launch = 0;                  // On a GPU, the seconds of the smallest step in a network.
  std::vector<Bandwidth> bandwidths;  // By rising size and falling rate.

  // For working sets of up to `most_bytes`. A busy machine only ever lowers a rate, so measuring
  // again keeps the best.
  Status measure(const Catalog& catalog, Device& device, Index most_bytes);

  // The one that binds. As much of the working set as each cache holds is taken to be in it.
  Limit of(const LeastWork& work) const;
};

}  // namespace hone::internal
