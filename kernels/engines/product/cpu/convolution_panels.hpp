// A convolution's weights as one matrix for each group: the depth runs over taps, in the order of
// tap_runs.hpp, and within each over channels.
#pragma once

#include "kernels/core/variant.hpp"
#include "kernels/engines/product/cpu/panels.hpp"
#include "kernels/geometry/convolution.hpp"

namespace hone::internal::cpu {

inline Panels::Sizes panel_sizes(const Convolution& conv) {
  return {conv.groups, conv.terms(), conv.group_outputs()};
}

Result<Panels> pack_panels(const Problem& problem, const Convolution& conv,
                           const Constants& constants, Isa isa, Tile tile);

}  // namespace hone::internal::cpu
