#include "kernels/devices.hpp"

#include "kernels/cpu/device.hpp"

namespace hone::internal {

Result<std::vector<DeviceInfo>> list_devices(Backend backend) {
  HONE_ASSIGN(const auto device, open_device(backend));
  return std::vector{device->info()};
}

Result<std::unique_ptr<Device>> open_device(Backend backend, const DeviceOptions& options) {
  if (backend == Backend::cpu) return cpu::open_device(options);
  return unavailable("this build has no {} backend", to_string(backend));
}

}  // namespace hone::internal
