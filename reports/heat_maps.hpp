// A problem's trials as one map for each variant: the best time at each pair of values of two axes.
#pragma once

#include <span>

#include "reports/output.hpp"
#include "results/store.hpp"

namespace hone::internal::reports {

// A list, the fastest variant first, of {variant, names, x, y, tried, cells}. `x` and `y` are
// places in `names`, or null where there are too few. A cell is [microseconds or null, "VALUE VALUE
// ..."]. At most `variants` maps are given.
Json heat_maps(std::span<const BestTrial> trials, std::size_t variants);

}  // namespace hone::internal::reports
