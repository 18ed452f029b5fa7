// The pointwise engine: one pass over the output in the order of its memory, by a program that has
// the expression in it. Where an operand is larger than a dispatch can reach, the output is cut
// into boxes.
#pragma once

#include "kernels/core/variant.hpp"

namespace hone::internal::gpu {

Algorithm pointwise_algorithm();

}  // namespace hone::internal::gpu
