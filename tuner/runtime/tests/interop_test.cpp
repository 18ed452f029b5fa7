// libhone on contexts and buffers that the app made itself.
#define CL_TARGET_OPENCL_VERSION 120
#include <CL/cl.h>
#include <epoxy/egl.h>
#include <epoxy/gl.h>

#include "tuner/runtime/tests/api_helpers.hpp"

namespace hone {
namespace {

void transpose(Device& device, const Buffer& x, const Buffer& y) {
  require_ok(must(device.prepare(must(Problem::parse("permute input=2x2 order=1x0")))).run({x}, y));
}

}  // namespace

BOOST_AUTO_TEST_SUITE(interop)

BOOST_AUTO_TEST_CASE(an_apps_opencl_queue_sees_the_output) {
  cl_platform_id platform = nullptr;
  cl_device_id id = nullptr;
  BOOST_REQUIRE_EQUAL(clGetPlatformIDs(1, &platform, nullptr), CL_SUCCESS);
  BOOST_REQUIRE_EQUAL(clGetDeviceIDs(platform, CL_DEVICE_TYPE_ALL, 1, &id, nullptr), CL_SUCCESS);
  cl_context context = clCreateContext(nullptr, 1, &id, nullptr, nullptr, nullptr);
  cl_command_queue queue = clCreateCommandQueue(context, id, 0, nullptr);
  Floats values{1, 2, 3, 4};
  cl_mem memory = clCreateBuffer(context, CL_MEM_COPY_HOST_PTR, 16, values.data(), nullptr);

  Device device = must(Device::from_opencl(context, queue));
  const Buffer x = must(device.wrap_opencl(memory));
  const Buffer y = must(device.allocate(16));
  Operator copy = must(device.prepare(must(Problem::parse("flatten input=2x2"))));
  internal::expect_error(copy.run({x}, must(device.wrap_opencl(memory))), Code::bad_input,
                         "overlaps");
  clReleaseMemObject(memory);
  clReleaseContext(context);
  transpose(device, x, y);
  clEnqueueReadBuffer(queue, static_cast<cl_mem>(y.opencl_memory()), CL_TRUE, 0, 16, values.data(),
                      0, nullptr, nullptr);
  clReleaseCommandQueue(queue);
  BOOST_CHECK(values == (Floats{1, 3, 2, 4}));
}

BOOST_AUTO_TEST_CASE(an_apps_gles_context_keeps_its_buffers_and_other_state) {
  EGLDisplay display = eglGetPlatformDisplayEXT(EGL_PLATFORM_SURFACELESS_MESA, nullptr, nullptr);
  BOOST_REQUIRE(eglInitialize(display, nullptr, nullptr) && eglBindAPI(EGL_OPENGL_ES_API));
  const EGLint wanted[] = {EGL_CONTEXT_MAJOR_VERSION, 3, EGL_CONTEXT_MINOR_VERSION, 1, EGL_NONE};
  EGLContext context = eglCreateContext(display, nullptr, nullptr, wanted);
  BOOST_REQUIRE(eglMakeCurrent(display, nullptr, nullptr, context));
  GLuint names[2] = {};
  glGenBuffers(2, names);
  for (const GLuint name : names) {
    glBindBuffer(GL_ARRAY_BUFFER, name);
    glBufferData(GL_ARRAY_BUFFER, 16, Floats{1, 2, 3, 4}.data(), GL_DYNAMIC_COPY);
  }
  glBindBufferBase(GL_SHADER_STORAGE_BUFFER, 4, names[0]);
  {
    Device device = must(Device::from_current_gles());
    transpose(device, must(device.wrap_gles(names[0])), must(device.wrap_gles(names[1])));
  }
  BOOST_CHECK(eglGetCurrentContext() == context);
  GLint bound = 0;
  glGetIntegeri_v(GL_SHADER_STORAGE_BUFFER_BINDING, 4, &bound);
  BOOST_CHECK_EQUAL(bound, names[0]);
  glMemoryBarrier(GL_BUFFER_UPDATE_BARRIER_BIT);
  const auto* mapped =
      static_cast<float*>(glMapBufferRange(GL_ARRAY_BUFFER, 0, 16, GL_MAP_READ_BIT));
  BOOST_REQUIRE(mapped != nullptr);
  BOOST_CHECK(Floats(mapped, mapped + 4) == (Floats{1, 3, 2, 4}));
  eglMakeCurrent(display, nullptr, nullptr, nullptr);
  eglDestroyContext(display, context);
  BOOST_CHECK(!Device::from_current_gles().ok());
}

BOOST_AUTO_TEST_SUITE_END()

}  // namespace hone
