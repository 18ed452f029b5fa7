// GLES 3.1 compute as a device. It, its buffers and its kernels belong to one thread: the one that
// opened it, or the one on which the app's context is current.
//
// A run changes, and does not restore:
//   - the current program;
//   - the shader storage bindings 0 to 3, or as many as a user's kernel has, and the generic
//   GL_SHADER_STORAGE_BUFFER binding;
//   - for a config that reads weights through an image, the active texture unit, which becomes 0,
//     and that unit's GL_TEXTURE_2D and sampler bindings.
// Preparing, allocating, reading and writing also change the GL_COPY_READ_BUFFER and
// GL_COPY_WRITE_BUFFER bindings and take the pending glGetError; preparing an image also resets the
// pixel unpack state.
//
// Each run ends with glMemoryBarrier(GL_SHADER_STORAGE_BARRIER_BIT), so any later shader
// sees the output through a storage block. The app issues the barrier for any other use of the
// output, and the one between its own shader's writes and a run that reads them.
#pragma once

#include <memory>
#include <vector>

#include "kernels/core/device.hpp"

namespace hone::internal::gles {

// Leaves the thread's current context as it was.
Result<std::vector<DeviceInfo>> list_devices();

// The device has a context of its own, which each call makes current and leaves so.
Result<std::unique_ptr<Device>> open_device(const DeviceOptions& options);

// A device on the app's context that is current now. It must be current at each call, and when the
// device, its buffers and its kernels are destroyed.
Result<std::unique_ptr<Device>> adopt_device(const DeviceOptions& options);

// An app's buffer, not copied. The app keeps it alive, at its size, which is a multiple of four.
Result<std::unique_ptr<Buffer>> wrap_buffer(Device& device, unsigned name);

// Of a GLES device's buffer.
unsigned name_of(const Buffer& buffer);

}  // namespace hone::internal::gles
