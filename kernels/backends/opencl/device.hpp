// OpenCL 1.2 as a device. Its calls may come from any thread. The handles here are a cl_context, a
// cl_command_queue and a cl_mem, as plain pointers so that callers need no OpenCL header.
#pragma once

#include <memory>
#include <vector>

#include "kernels/core/device.hpp"

namespace hone::internal::opencl {

Result<std::vector<DeviceInfo>> list_devices();
Result<std::unique_ptr<Device>> open_device(const DeviceOptions& options);

// A device on an app's queue, which must be in order. It retains both handles. A run enqueues its
// kernels there, and neither flushes nor waits.
Result<std::unique_ptr<Device>> adopt_device(void* context, void* queue,
                                             const DeviceOptions& options);

// An app's buffer, retained and not copied. It belongs to the context of `device`.
Result<std::unique_ptr<Buffer>> wrap_buffer(Device& device, void* memory);

// Of an OpenCL device and of its buffers. They stay owned by those.
void* context_of(const Device& device);
void* queue_of(const Device& device);
void* memory_of(const Buffer& buffer);

}  // namespace hone::internal::opencl
