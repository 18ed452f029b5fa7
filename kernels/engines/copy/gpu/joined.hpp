// A splice of two or three views in one launch, which walks the output and gathers from them all.
#pragma once

#include "kernels/core/variant.hpp"

namespace hone::internal::gpu {

Algorithm joined_algorithm();

}  // namespace hone::internal::gpu
