// The reduction engine on a GPU, for any problem that Reduction::of takes.
//
// `slices` invocations of a work group share a line, and most problems take one launch. A line may
// also be cut into `parts`, each for slices of its own: to fill the device with a few long lines,
// to keep sums short, and where a line is past a storage block. The parts then leave their states
// in the workspace, for a later launch to merge.
#pragma once

#include "kernels/core/variant.hpp"

namespace hone::internal::gpu {

Algorithm reduction_algorithm();

}  // namespace hone::internal::gpu
