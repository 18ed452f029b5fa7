#include "kernels/backends/gles/context.hpp"

#include <dlfcn.h>
#include <epoxy/egl.h>

#include <array>

#include "kernels/backends/gpu/device.hpp"

namespace hone::internal::gles {
namespace {

#ifdef __ANDROID__
constexpr std::array kLibraries{"libEGL.so", "libGLESv2.so"};
#else
constexpr std::array kLibraries{"libEGL.so.1", "libGLESv2.so.2"};
#endif

Status check_process() {
  static const Provenance driver;
  return gpu::check_process(driver, Backend::gles);
}

Status check_libraries() {
  for (const char* name : kLibraries) {
    if (dlopen(name, RTLD_LAZY | RTLD_LOCAL) == nullptr) {
      return unavailable("GLES is not installed: {}", dlerror());
    }
  }
  HONE_TRY(check_process());
  return epoxy_has_egl() ? Status{} : unavailable("{} is not an EGL library", kLibraries[0]);
}

bool has_client_extension(const char* name) {
  return epoxy_has_egl_extension(EGL_NO_DISPLAY, name);
}

// libepoxy looks for an extension on the current display, where client extensions are not listed.
template <typename Function>
Function client_function(const char* name) {
  return reinterpret_cast<Function>(eglGetProcAddress(name));
}

Status check_version() {
  if (!epoxy_is_desktop_gl() && epoxy_gl_version() >= 31) return {};
  return unavailable("hone needs GLES 3.1, but the context is {}",
                     reinterpret_cast<const char*>(glGetString(GL_VERSION)));
}

}  // namespace

Result<std::vector<void*>> Context::displays() {
  HONE_TRY(check_libraries());
  std::vector<void*> displays;
  if (has_client_extension("EGL_EXT_platform_device")) {
    const auto query = client_function<PFNEGLQUERYDEVICESEXTPROC>("eglQueryDevicesEXT");
    const auto open = client_function<PFNEGLGETPLATFORMDISPLAYEXTPROC>("eglGetPlatformDisplayEXT");
    EGLint count = 0;
    query(0, nullptr, &count);
    std::vector<EGLDeviceEXT> devices(count);
    if (count > 0) query(count, devices.data(), &count);
    for (EGLDeviceEXT device : devices) {
      displays.push_back(open(EGL_PLATFORM_DEVICE_EXT, device, nullptr));
    }
  } else {
    displays.push_back(eglGetDisplay(EGL_DEFAULT_DISPLAY));  // As on Android.
  }
  std::erase(displays, EGL_NO_DISPLAY);
  if (displays.empty()) return unavailable("EGL has no device; install a driver, or Mesa");
  return displays;
}

// A display is never terminated: it is one object for the whole process, and others may use it.
Result<std::unique_ptr<Context>> Context::create(void* display) {
  if (eglInitialize(display, nullptr, nullptr) == EGL_FALSE) {
    return unavailable("EGL failed to start (error {:#x})", eglGetError());
  }
  constexpr std::array kWanted{EGL_RENDERABLE_TYPE, EGL_OPENGL_ES3_BIT, EGL_SURFACE_TYPE, 0,
                               EGL_NONE};
  constexpr std::array kVersion{EGL_CONTEXT_MAJOR_VERSION, 3, EGL_CONTEXT_MINOR_VERSION, 1,
                                EGL_NONE};
  EGLConfig config = EGL_NO_CONFIG_KHR;
  EGLint configs = 0;
  eglChooseConfig(display, kWanted.data(), &config, 1, &configs);
  eglBindAPI(EGL_OPENGL_ES_API);
  EGLContext handle = eglCreateContext(display, config, EGL_NO_CONTEXT, kVersion.data());
  if (handle == EGL_NO_CONTEXT) {
    return unavailable("EGL failed to make a GLES 3.1 context (error {:#x})", eglGetError());
  }
  auto context = std::make_unique<Context>(display, handle, true);
  HONE_TRY(context->enter());
  HONE_TRY(check_version());
  return context;
}

Result<std::unique_ptr<Context>> Context::adopt_current() {
  HONE_TRY(check_libraries());
  if (eglGetCurrentContext() == EGL_NO_CONTEXT) {
    return bad_input("no EGL context is current on this thread");
  }
  HONE_TRY(check_version());
  return std::make_unique<Context>(eglGetCurrentDisplay(), eglGetCurrentContext(), false);
}

Context::~Context() {
  if (!is_owned_ || !check_process()) return;
  if (eglGetCurrentContext() == context_) {
    eglMakeCurrent(display_, EGL_NO_SURFACE, EGL_NO_SURFACE, EGL_NO_CONTEXT);
  }
  eglDestroyContext(display_, context_);
}

Status Context::enter() const {
  HONE_TRY(check_process());
  if (eglGetCurrentContext() == context_) return {};
  if (!is_owned_) return bad_input("the app's EGL context is not current on this thread");
  if (eglMakeCurrent(display_, EGL_NO_SURFACE, EGL_NO_SURFACE, context_) == EGL_TRUE) return {};
  const EGLint error = eglGetError();
  if (error == EGL_BAD_ACCESS) return bad_input("the GLES device belongs to another thread");
  return unavailable("EGL failed to make its context current (error {:#x})", error);
}

bool Context::is_software() const {
  if (!has_client_extension("EGL_EXT_device_query")) return false;
  const auto device_of =
      client_function<PFNEGLQUERYDISPLAYATTRIBEXTPROC>("eglQueryDisplayAttribEXT");
  const auto text_of = client_function<PFNEGLQUERYDEVICESTRINGEXTPROC>("eglQueryDeviceStringEXT");
  EGLAttrib device = 0;
  if (device_of(display_, EGL_DEVICE_EXT, &device) == EGL_FALSE) return false;
  // NOLINTNEXTLINE(performance-no-int-to-ptr): EGL gives the handle as an integer
  const char* extensions = text_of(reinterpret_cast<EGLDeviceEXT>(device), EGL_EXTENSIONS);
  return extensions != nullptr && epoxy_extension_in_string(extensions, "EGL_MESA_device_software");
}

KeepCurrent::KeepCurrent()
    : display_(eglGetCurrentDisplay()),
      context_(eglGetCurrentContext()),
      draw_(eglGetCurrentSurface(EGL_DRAW)),
      read_(eglGetCurrentSurface(EGL_READ)) {}

KeepCurrent::~KeepCurrent() {
  if (context_ != EGL_NO_CONTEXT && context_ != eglGetCurrentContext()) {
    eglMakeCurrent(display_, draw_, read_, context_);
  }
}

}  // namespace hone::internal::gles
