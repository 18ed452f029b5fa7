// A fixed command has a kernel of its own, whose arguments are set once. Where the driver has
// cl_khr_command_buffer, each stretch of fixed commands is also recorded, and is then one call.
#pragma once

#include "kernels/backends/opencl/objects.hpp"

namespace hone::internal::opencl {

// `queue` is that of `device`, on `id`.
Result<std::unique_ptr<gpu::Replay>> make_replay(const Library& cl, gpu::GpuDevice& device,
                                                 cl_device_id id, cl_command_queue queue,
                                                 std::span<const gpu::Command> commands);

}  // namespace hone::internal::opencl
