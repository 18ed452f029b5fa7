// Shows comparisons of networks. A ratio is the fastest peer's time over hone's.
#pragma once

#include <span>

#include "reports/output.hpp"
#include "suite/peers/network_comparison.hpp"

namespace hone::internal::peers {

// A table of what each engine takes to get ready, and then one of runs, with its geometric means.
void print_network_ratios(std::span<const NetworkComparison> networks);

Json to_json(const NetworkComparison& network, const DeviceInfo& device);

}  // namespace hone::internal::peers
