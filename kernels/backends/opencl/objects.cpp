#include "kernels/backends/opencl/objects.hpp"

#include <algorithm>

namespace hone::internal::opencl {

ClProgram::ClProgram(const Library& library, cl_device_id id, Handle<cl_program> built,
                     Handle<cl_kernel> entry)
    : cl(library), device(id), program(std::move(built)), kernel(std::move(entry)) {
  // NVIDIA's driver says 256 of kernels that it runs in larger groups, so there a launch tells.
  constexpr cl_uint kNvidia = 0x10de;
  if (kernel == nullptr ||
      value_of<cl_uint>(cl.clGetDeviceInfo, device, CL_DEVICE_VENDOR_ID) == kNvidia) {
    return;
  }
  const auto most = value_of<std::size_t>(cl.clGetKernelWorkGroupInfo, kernel.get(), device,
                                          CL_KERNEL_WORK_GROUP_SIZE);
  if (most > 0) most_group_size = static_cast<Index>(most);
}

// A program has a binary for each device of its context, which an app may have made.
std::string ClProgram::binary() const {
  const auto devices =
      values_of<cl_device_id>(cl.clGetProgramInfo, program.get(), CL_PROGRAM_DEVICES);
  const auto sizes =
      values_of<std::size_t>(cl.clGetProgramInfo, program.get(), CL_PROGRAM_BINARY_SIZES);
  const std::size_t own = std::ranges::find(devices, device) - devices.begin();
  if (own + 1 >= sizes.size()) return {};
  std::string bytes(sizes[own], '\0');
  std::vector<char*> targets(sizes.size() - 1);
  targets[own] = bytes.data();
  const cl_int result =
      cl.clGetProgramInfo(program.get(), CL_PROGRAM_BINARIES, targets.size() * sizeof(char*),
                          static_cast<void*>(targets.data()), nullptr);
  return result == CL_SUCCESS ? bytes : std::string();
}

Status ClProgram::launch(cl_command_queue queue, cl_kernel bound,
                         const gpu::Dispatch& dispatch) const {
  const std::size_t local = dispatch.group_size;
  const std::size_t global = dispatch.groups * local;
  return check(
      cl.clEnqueueNDRangeKernel(queue, bound, 1, nullptr, &global, &local, 0, nullptr, nullptr),
      "launch a kernel");
}

Result<Handle<cl_kernel>> make_kernel(const Library& cl, cl_program program, const char* name) {
  cl_int result = CL_SUCCESS;
  Handle<cl_kernel> kernel(cl.clCreateKernel(program, name, &result), {cl.clReleaseKernel});
  HONE_TRY(check(result, "make a kernel"));
  return kernel;
}

Status set_arguments(const Library& cl, cl_kernel kernel, const gpu::Dispatch& dispatch) {
  struct {
    std::array<cl_uint, gpu::kRoles> offsets;
    std::array<cl_int, gpu::kParameters> parameters;
  } settings{.parameters = dispatch.parameters};
  const auto set_memory = [&](int place, cl_mem memory) {
    return check(cl.clSetKernelArg(kernel, place, sizeof(cl_mem), static_cast<void*>(&memory)),
                 "bind a buffer");
  };
  for (int role = 0; role < gpu::kRoles; ++role) {
    const BufferView& start = dispatch.windows[role].start;
    settings.offsets[role] = static_cast<cl_uint>(start.offset / kAlignment);
    HONE_TRY(set_memory(role, handle_of(start.buffer)));
  }
  if (dispatch.image != nullptr) {
    HONE_TRY(
        set_memory(gpu::kRoles + 1, static_cast<const ClImage*>(dispatch.image)->memory.get()));
  }
  return check(cl.clSetKernelArg(kernel, gpu::kRoles, sizeof(settings), &settings),
               "set a kernel's parameters");
}

}  // namespace hone::internal::opencl
