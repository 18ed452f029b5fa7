#include "kernels/backends/devices.hpp"

#include "kernels/backends/cpu/device.hpp"
#include "kernels/backends/gles/device.hpp"
#include "kernels/backends/opencl/device.hpp"

namespace hone::internal {

Result<std::vector<DeviceInfo>> list_devices(Backend backend) {
#if HONE_OPENCL
  if (backend == Backend::opencl) return opencl::list_devices();
#endif
#if HONE_GLES
  if (backend == Backend::gles) return gles::list_devices();
#endif
  HONE_ASSIGN(const auto device, open_device(backend));
  return std::vector{device->info()};
}

Result<std::unique_ptr<Device>> open_device(Backend backend, const DeviceOptions& options) {
  if (backend == Backend::cpu) return cpu::open_device(options);
#if HONE_OPENCL
  if (backend == Backend::opencl) return opencl::open_device(options);
#endif
#if HONE_GLES
  if (backend == Backend::gles) return gles::open_device(options);
#endif
  return unavailable("this build has no {} backend", backend == Backend::gles ? "gles" : "opencl");
}

}  // namespace hone::internal
