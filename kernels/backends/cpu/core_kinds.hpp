// Tells a CPU's cores apart by what Linux says of each. The answer doesn't depend on which cores
// the process may use, or on whether it is an app.
#pragma once

#include <map>

#include "kernels/backends/cpu/topology.hpp"

namespace hone::internal::cpu {

// Fastest first, each with those of its cores that are `allowed`. `root` holds sys and proc.
// `designs` are the cores' own words, which count where Linux has none.
std::vector<Topology::Kind> kinds_of_cores(const std::string& root, const std::vector<int>& allowed,
                                           const std::map<int, std::string>& designs);

// In hertz. Zero where Linux doesn't say.
double top_clock(const std::string& root, int core);

}  // namespace hone::internal::cpu
