// A block of outputs of a 3x3 depthwise conv in NHWC, through all its channels. Each input is
// loaded once for the whole block, and every pixel is read and written in order, which prefetchers
// follow however far apart the pixels are.
#pragma once

#include "kernels/backends/cpu/topology.hpp"
#include "kernels/core/activation.hpp"

namespace hone::internal::cpu {

// `inputs` and `outputs` are row-major lists of pixels, and `inputs` is larger by two each way.
// There is at least one vector of channels. `weights` has ten vectors, the taps and the bias, for
// each vector of channels; the last of those overlaps the one before.
using DepthwiseBlock = void (*)(const float* const* inputs, float* const* outputs, Index channels,
                                const float* weights, const Epilogue& activation);

inline constexpr int kDepthwiseBlockWidth = 4;

// A block has 2 or 4 rows.
DepthwiseBlock depthwise_block_for(Isa isa, Index rows);

}  // namespace hone::internal::cpu
