// Steps that take each quantised byte alone: an add, and a table.
#pragma once

#include "kernels/core/variant.hpp"

namespace hone::internal::cpu {

Algorithm byte_runs_algorithm();

}  // namespace hone::internal::cpu
