// Runs a kernel that is written for NHWC on a problem in either layout. In NCHW its one or two
// inputs and its output are transposed through the end of the workspace, in their own types.
#pragma once

#include <memory>

#include "kernels/backends/cpu/schedule.hpp"

namespace hone::internal::cpu {

// The workspace that this takes, and the work that it adds.
Index channels_last_bytes(const Problem& problem);
Work channels_last_work(const Problem& problem, Isa isa);

// `workspace` is what the kernel itself takes, in whole cache lines.
KernelResult in_channels_last(const Problem& problem, const Config& config, CpuDevice& device,
                              std::unique_ptr<Kernel> kernel, Index workspace);

}  // namespace hone::internal::cpu
