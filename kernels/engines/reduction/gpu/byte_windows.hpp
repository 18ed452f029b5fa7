// A quantised pool or depthwise conv, with one invocation for each output, or for four channels.
#pragma once

#include "kernels/core/variant.hpp"

namespace hone::internal::gpu {

Algorithm byte_windows_algorithm();

}  // namespace hone::internal::gpu
