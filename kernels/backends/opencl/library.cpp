#include "kernels/backends/opencl/library.hpp"

#include <dlfcn.h>

#include <array>
#include <cstdlib>
#include <string>

#include "kernels/backends/gpu/device.hpp"

namespace hone::internal::opencl {
namespace {

#ifdef __ANDROID__
constexpr std::array kLibraries{"libOpenCL.so", "libOpenCL-pixel.so", "libOpenCL-car.so"};
#else
constexpr std::array kLibraries{"libOpenCL.so.1"};
#endif

// An OpenCL that the process already has comes before the system's: an app's handles belong to it,
// and tools such as Oclgrind are preloaded so.
Result<void*> open_library(std::string& name) {
  if (const char* const given = std::getenv("HONE_OPENCL_LIBRARY");
      given != nullptr && *given != 0) {
    name = given;
    if (void* const handle = dlopen(given, RTLD_NOW | RTLD_LOCAL)) return handle;
    return unavailable("HONE_OPENCL_LIBRARY can't be loaded: {}", dlerror());
  }
  name = "the process's OpenCL";
  if (dlsym(RTLD_DEFAULT, "clGetPlatformIDs") != nullptr) return static_cast<void*>(RTLD_DEFAULT);
  std::string first_error;
  for (const char* each : kLibraries) {
    name = each;
    if (void* const handle = dlopen(each, RTLD_NOW | RTLD_LOCAL)) return handle;
    if (first_error.empty()) first_error = dlerror();
  }
  return unavailable("OpenCL is not installed: {}", first_error);
}

}  // namespace

Status check_process() {
  static const Provenance driver;
  return gpu::check_process(driver, Backend::opencl);
}

Result<Library> Library::open() {
  std::string path;
  HONE_ASSIGN(void* const handle, open_library(path));
  HONE_TRY(check_process());
  // A Pixel's library has to be switched on, and hands its functions out by name.
  if (void* const enable = dlsym(handle, "enableOpenCL")) reinterpret_cast<void (*)()>(enable)();
  const auto load = reinterpret_cast<void* (*)(const char*)>(dlsym(handle, "loadOpenCLPointer"));
  Library library;
  const char* missing = nullptr;
  const auto find = [&]<typename Function>(Function& function, const char* name) {
    function = reinterpret_cast<Function>(load != nullptr ? load(name) : dlsym(handle, name));
    if (function == nullptr) missing = name;
  };
#define HONE_FIND(name) find(library.name, #name);
  HONE_OPENCL_FUNCTIONS(HONE_FIND)
#undef HONE_FIND
  if (missing != nullptr) return unavailable("{} lacks {}; hone needs OpenCL 1.2", path, missing);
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
