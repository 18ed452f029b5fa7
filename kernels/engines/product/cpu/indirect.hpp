// Convolution as an indirect matrix product, in NHWC: rows are output pixels, read in place through
// a table of offsets; columns are output channels; the depth is the taps' channels.
//
// Pixels are grouped by the taps that they use (see tap_runs.hpp). So taps in the padding cost
// nothing, a deconv becomes one sub-convolution for each phase of its stride, and a 1x1 kernel is a
// plain matrix product.
#pragma once

#include "kernels/engines/product/cpu/staging.hpp"

namespace hone::internal::cpu {

// Parameters: the register `tile`; `block_pixels` and `block_depth`, the part of the input and of
// a panel of weights that is reused from cache; `split`, by pixels or by channels. The engine has
// no workspace of its own; `workspace` is the caller's, in bytes.
Space indirect_space(const Problem& problem, const Convolution& conv, const CpuDevice& device,
                     Index workspace, Work staging, bool keeps_halves = false);

Result<std::unique_ptr<NhwcKernel>> prepare_indirect(const Problem& problem,
                                                     const Convolution& conv, const Config& config,
                                                     CpuDevice& device, const Constants& constants);

// The engine as a variant of conv, deconv or gemm.
Algorithm indirect_algorithm();

// Likewise, with the weights kept as f16. With `math=f16` it multiplies in f16 too.
Algorithm half_weights_algorithm();

}  // namespace hone::internal::cpu
