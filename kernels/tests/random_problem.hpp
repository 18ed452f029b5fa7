// Small random problems, with sizes that fall below, at and above the edges of tiles.
#pragma once

#include <random>

#include "kernels/core/problem.hpp"

namespace hone::internal {

Problem random_problem(const Operator& op, std::mt19937_64& random);

}  // namespace hone::internal
