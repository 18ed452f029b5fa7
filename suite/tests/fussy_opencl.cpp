// An OpenCL library that behaves as phones' do, over the system's own. It hands out its functions
// as a Pixel's does, and names itself as an Adreno 6xx does, with the model from ADRENO. FUSS says
// what becomes of a work group of more than 32: "limit" reports that as the kernel's limit,
// "launch" only refuses to launch it, and "build" refuses to compile a program that stages tiles.
#define CL_TARGET_OPENCL_VERSION 120
#include <CL/cl.h>
#include <dlfcn.h>

#include <cstdlib>
#include <cstring>
#include <map>
#include <string>

namespace {

constexpr std::size_t kMostGroupSize = 32;

void* library = nullptr;

std::string setting(const char* name) {
  const char* const value = std::getenv(name);
  return value != nullptr ? value : "";
}

#define REAL(name) reinterpret_cast<decltype(&name)>(dlsym(library, #name))  // NOLINT

cl_int answer(const void* value, std::size_t bytes, std::size_t room, void* to, std::size_t* size) {
  if (size != nullptr) *size = bytes;
  if (to != nullptr && room >= bytes) std::memcpy(to, value, bytes);
  return CL_SUCCESS;
}

cl_int device_info(cl_device_id id, cl_device_info name, std::size_t room, void* to,
                   std::size_t* size) {
  constexpr cl_device_type kType = CL_DEVICE_TYPE_GPU;
  if (name == CL_DEVICE_TYPE) return answer(&kType, sizeof(kType), room, to, size);
  // As NVIDIA's does, it reports a kernel's limit and then launches past it.
  constexpr cl_uint kNvidia = 0x10de;
  if (name == CL_DEVICE_VENDOR_ID && setting("FUSS") == "understate") {
    return answer(&kNvidia, sizeof(kNvidia), room, to, size);
  }
  const std::string text = name == CL_DEVICE_NAME ? "QUALCOMM Adreno(TM)"
                           : name == CL_DEVICE_VERSION
                               ? "OpenCL 2.0 Adreno(TM) " + setting("ADRENO")
                               : "";
  return text.empty() ? REAL(clGetDeviceInfo)(id, name, room, to, size)
                      : answer(text.c_str(), text.size() + 1, room, to, size);
}

cl_int group_info(cl_kernel kernel, cl_device_id id, cl_kernel_work_group_info name,
                  std::size_t room, void* to, std::size_t* size) {
  return setting("FUSS") == "limit" || setting("FUSS") == "understate"
             ? answer(&kMostGroupSize, sizeof(kMostGroupSize), room, to, size)
             : REAL(clGetKernelWorkGroupInfo)(kernel, id, name, room, to, size);
}

cl_int launch(cl_command_queue queue, cl_kernel kernel, cl_uint axes, const std::size_t* offset,
              const std::size_t* global, const std::size_t* local, cl_uint count,
              const cl_event* events, cl_event* event) {
  if (setting("FUSS").starts_with('l') && *local > kMostGroupSize) return CL_OUT_OF_RESOURCES;
  return REAL(clEnqueueNDRangeKernel)(queue, kernel, axes, offset, global, local, count, events,
                                      event);
}

cl_program take_source(cl_context context, cl_uint count, const char** texts,
                       const std::size_t* sizes, cl_int* result) {
  const char* broken = "#error too hard";
  const bool fails = setting("FUSS") == "build" && std::strstr(*texts, "BUFFERS") != nullptr;
  return REAL(clCreateProgramWithSource)(context, count, fails ? &broken : texts, sizes, result);
}

void* no_extension(cl_platform_id /*platform*/, const char* /*name*/) { return nullptr; }

}  // namespace

// NOLINTBEGIN(readability-identifier-naming)
extern "C" __attribute__((visibility("default"))) void enableOpenCL() {
  library = dlopen("libOpenCL.so.1", RTLD_NOW | RTLD_LOCAL);
}

extern "C" __attribute__((visibility("default"))) void* loadOpenCLPointer(const char* name) {
  const std::map<std::string, void*> own{
      {"clGetDeviceInfo", reinterpret_cast<void*>(device_info)},
      {"clGetKernelWorkGroupInfo", reinterpret_cast<void*>(group_info)},
      {"clEnqueueNDRangeKernel", reinterpret_cast<void*>(launch)},
      {"clCreateProgramWithSource", reinterpret_cast<void*>(take_source)},
      {"clGetExtensionFunctionAddressForPlatform", reinterpret_cast<void*>(no_extension)}};
  if (library == nullptr) return nullptr;
  return own.contains(name) ? own.at(name) : dlsym(library, name);
}
// NOLINTEND(readability-identifier-naming)
