// The constants of narrow.cl, layer by layer: four rows of a vector for each quad of columns, and
// then the weights. The rows are the factors, the offsets, and for integers the sums of the weights
// and their zero points.
#pragma once

#include "kernels/engines/product/gpu/narrow.hpp"

namespace hone::internal::gpu {

// So many terms at a time are added in f16, off the matrix units.
inline constexpr Index kLegTerms = 32;

// `q` is null for f16.
void pack_narrow(const NarrowTiled& tiled, const Convolution& c, const HostConstants& given,
                 const Quantisation* q, std::span<std::byte> packed);

}  // namespace hone::internal::gpu
