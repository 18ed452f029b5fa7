#include "kernels/backends/opencl/library.hpp"

#include <dlfcn.h>

#include <cstdlib>
#include <string>

#include "kernels/backends/gpu/device.hpp"

namespace hone::internal::opencl {
namespace {

#ifdef __ANDROID__
constexpr const char* kLibrary = "libOpenCL.so";
#else
constexpr const char* kLibrary = "libOpenCL.so.1";
#endif

}  // namespace

Status check_process() {
  static const Provenance driver;
  return gpu::check_process(driver, Backend::opencl);
}

Result<Library> Library::open() {
  // An OpenCL that the process already has comes first: an app's handles belong to it, and tools
  // such as Oclgrind are preloaded so.
  void* handle = RTLD_DEFAULT;
  if (dlsym(handle, "clGetPlatformIDs") == nullptr) {
    handle = dlopen(kLibrary, RTLD_NOW | RTLD_LOCAL);
    if (handle == nullptr) return unavailable("OpenCL is not installed: {}", dlerror());
  }
  HONE_TRY(check_process());
  Library library;
  const char* missing = nullptr;
  const auto find = [&]<typename Function>(Function& function, const char* name) {
    function = reinterpret_cast<Function>(dlsym(handle, name));
    if (function == nullptr) missing = name;
  };
#define HONE_FIND(name) find(library.name, #name);
  HONE_OPENCL_FUNCTIONS(HONE_FIND)
#undef HONE_FIND
  if (missing != nullptr)
    return unavailable("{} lacks {}; hone needs OpenCL 1.2", kLibrary, missing);
  return library;
}

std::vector<cl_platform_id> Library::platforms() const {
  // The loader that CUDA installs cuts this list at its colons, in the environment itself.
  char* drivers = std::getenv("OCL_ICD_FILENAMES");
  const std::string whole = drivers != nullptr ? drivers : "";
  cl_uint count = 0;
  clGetPlatformIDs(0, nullptr, &count);
  if (drivers != nullptr && whole != drivers) whole.copy(drivers, whole.size());
  std::vector<cl_platform_id> found(count);
  if (count > 0) clGetPlatformIDs(count, found.data(), nullptr);
  return found;
}

Status check(cl_int result, std::string_view doing) {
  switch (result) {
    case CL_SUCCESS:
      return {};
    case CL_MEM_OBJECT_ALLOCATION_FAILURE:
    case CL_OUT_OF_HOST_MEMORY:
    case CL_INVALID_BUFFER_SIZE:
      return failure("OpenCL failed to {}: out of memory (error {})", doing, result);
    case CL_DEVICE_NOT_AVAILABLE:
    case CL_INVALID_COMMAND_QUEUE:  // How drivers report a queue that a fault has killed.
      return unavailable("OpenCL failed to {}: the device is lost (error {})", doing, result);
    default:
      return failure("OpenCL failed to {} (error {})", doing, result);
  }
}

}  // namespace hone::internal::opencl
