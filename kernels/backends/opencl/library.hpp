// The OpenCL loader, opened at run time so that a machine without it can still use the CPU.
#pragma once

#define CL_TARGET_OPENCL_VERSION 120
#include <CL/cl.h>

#include <string_view>
#include <vector>

#include "kernels/core/error.hpp"

namespace hone::internal::opencl {

#define HONE_OPENCL_FUNCTIONS(each)                                                              \
  each(clBuildProgram) each(clCreateBuffer) each(clCreateCommandQueue) each(clCreateContext)     \
      each(clCreateImage) each(clCreateKernel) each(clCreateProgramWithBinary)                   \
          each(clCreateProgramWithSource) each(clEnqueueCopyBuffer) each(clEnqueueNDRangeKernel) \
              each(clEnqueueReadBuffer) each(clEnqueueWriteBuffer) each(clFinish)                \
                  each(clGetCommandQueueInfo) each(clGetDeviceIDs) each(clGetDeviceInfo)         \
                      each(clGetKernelWorkGroupInfo) each(clGetMemObjectInfo)                    \
                          each(clGetPlatformIDs) each(clGetProgramBuildInfo)                     \
                              each(clGetProgramInfo) each(clReleaseCommandQueue)                 \
                                  each(clReleaseContext) each(clReleaseKernel)                   \
                                      each(clReleaseMemObject) each(clReleaseProgram)            \
                                          each(clRetainCommandQueue) each(clRetainContext)       \
                                              each(clRetainMemObject) each(clSetKernelArg)       \
                                                  each(clGetExtensionFunctionAddressForPlatform) \
                                                      each(clCreateSubBuffer)                    \
                                                          each(clGetKernelInfo)

struct Library {
  // The library is never closed: drivers leave threads running in it.
  static Result<Library> open();

  // Leaves the environment as it was, so that a child process finds the same ones.
  std::vector<cl_platform_id> platforms() const;

// NOLINTNEXTLINE(bugprone-macro-parentheses): a declaration
#define HONE_DECLARE(name) decltype(&::name) name = nullptr;
  HONE_OPENCL_FUNCTIONS(HONE_DECLARE)
#undef HONE_DECLARE
};

// Fails in a forked child of a process that had opened the library.
Status check_process();

// The Status for an OpenCL result. `doing` completes "OpenCL failed to ...".
Status check(cl_int result, std::string_view doing);

}  // namespace hone::internal::opencl
