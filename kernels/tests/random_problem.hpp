// Small random problems, with sizes that fall below, at and above the edges of tiles.
#pragma once

#include <random>

#include "kernels/core/problem.hpp"

namespace hone::internal {

// A byte counts as 20 operations.
Problem random_problem(const Operator& op, std::mt19937_64& random, Index most_flops,
                       bool is_quantised = false);

}  // namespace hone::internal
