// Finding and opening the devices of each backend.
#pragma once

#include <array>
#include <memory>
#include <vector>

#include "kernels/core/device.hpp"

namespace hone::internal {

inline constexpr std::array kAllBackends{Backend::cpu, Backend::opencl, Backend::gles};

// Both give Code::unavailable, with the reason, where the backend is not built in, has no driver
// or lacks the device.
Result<std::vector<DeviceInfo>> list_devices(Backend backend);
Result<std::unique_ptr<Device>> open_device(Backend backend, const DeviceOptions& options = {});

}  // namespace hone::internal
