#pragma once

#include "kernels/backends/gpu/user_launch.hpp"
#include "kernels/backends/opencl/objects.hpp"

namespace hone::internal::opencl {

// The device and its queue outlive the result.
Result<std::unique_ptr<gpu::BoundLaunch>> bind_launch(gpu::GpuDevice& device,
                                                      cl_command_queue queue,
                                                      gpu::UserLaunch launch);

}  // namespace hone::internal::opencl
