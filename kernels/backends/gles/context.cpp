#include "kernels/backends/gles/context.hpp"

#include <dlfcn.h>
#include <epoxy/egl.h>
#include <fcntl.h>
#include <unistd.h>

#include <array>
#include <string_view>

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

// Without a window system, Arm's libmali opens only on a GBM device. There is one for the process,
// since a display is never terminated.
EGLDisplay gbm_display() {
  void* const library = dlopen("libgbm.so.1", RTLD_LAZY | RTLD_LOCAL);
  const auto create = reinterpret_cast<void* (*)(int)>(
      library != nullptr ? dlsym(library, "gbm_create_device") : nullptr);
  const auto open_display =
      client_function<PFNEGLGETPLATFORMDISPLAYEXTPROC>("eglGetPlatformDisplayEXT");
  for (const char* node : {"/dev/dri/renderD128", "/dev/dri/card0", "/dev/dri/card1"}) {
    const int file = create != nullptr ? open(node, O_RDWR | O_CLOEXEC) : -1;
    if (file < 0) continue;
    if (void* const device = create(file)) {
      return open_display != nullptr
                 ? open_display(EGL_PLATFORM_GBM_KHR, device, nullptr)
                 : eglGetDisplay(reinterpret_cast<EGLNativeDisplayType>(device));
    }
    close(file);
  }
  return EGL_NO_DISPLAY;
}

// For an EGL that lists no devices, as on Android.
EGLDisplay sole_display() {
  EGLDisplay display = eglGetDisplay(EGL_DEFAULT_DISPLAY);
  if (display != EGL_NO_DISPLAY && eglInitialize(display, nullptr, nullptr) == EGL_TRUE)
    return display;
  static void* const on_gbm = gbm_display();
  return on_gbm != EGL_NO_DISPLAY ? on_gbm : display;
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
  }
  if (displays.empty()) displays.push_back(sole_display());
  std::erase(displays, EGL_NO_DISPLAY);
  if (displays.empty()) return unavailable("EGL has no device; install a driver, or Mesa");
  return displays;
}

// A display is never terminated: it is one object for the whole process, and others may use it.
Result<std::unique_ptr<Context>> Context::create(void* display, bool with_surface) {
  if (eglInitialize(display, nullptr, nullptr) == EGL_FALSE) {
    return unavailable("EGL failed to start (error {:#x})", eglGetError());
  }
  with_surface = with_surface || !epoxy_has_egl_extension(display, "EGL_KHR_surfaceless_context");
  const std::array wanted{EGL_RENDERABLE_TYPE, EGL_OPENGL_ES3_BIT, EGL_SURFACE_TYPE,
                          with_surface ? EGL_PBUFFER_BIT : 0, EGL_NONE};
  constexpr std::array kVersion{EGL_CONTEXT_MAJOR_VERSION, 3, EGL_CONTEXT_MINOR_VERSION, 1,
                                EGL_NONE};
  EGLConfig config = EGL_NO_CONFIG_KHR;
  EGLint configs = 0;
  eglChooseConfig(display, wanted.data(), &config, 1, &configs);
  eglBindAPI(EGL_OPENGL_ES_API);
  EGLContext handle = eglCreateContext(display, config, EGL_NO_CONTEXT, kVersion.data());
  if (handle == EGL_NO_CONTEXT) {
    return unavailable("EGL failed to make a GLES 3.1 context (error {:#x})", eglGetError());
  }
  auto context = std::make_unique<Context>(display, handle, true);
  if (with_surface) {
    constexpr std::array kPixel{EGL_WIDTH, 1, EGL_HEIGHT, 1, EGL_NONE};
    context->surface_ = eglCreatePbufferSurface(display, config, kPixel.data());
    if (context->surface_ == EGL_NO_SURFACE) {
      return unavailable("EGL has neither contexts without a surface nor pbuffers (error {:#x})",
                         eglGetError());
    }
  }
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
  if (surface_ != EGL_NO_SURFACE) eglDestroySurface(display_, surface_);
}

Status Context::enter() const {
  HONE_TRY(check_process());
  if (eglGetCurrentContext() == context_) return {};
  if (!is_owned_) return bad_input("the app's EGL context is not current on this thread");
  if (eglMakeCurrent(display_, surface_, surface_, context_) == EGL_TRUE) return {};
  const EGLint error = eglGetError();
  if (error == EGL_BAD_ACCESS) return bad_input("the GLES device belongs to another thread");
  return unavailable("EGL failed to make its context current (error {:#x})", error);
}

bool Context::is_software() const {
  // Mesa also puts these in the place of a GPU whose driver fails to load.
  const std::string_view renderer = reinterpret_cast<const char*>(glGetString(GL_RENDERER));
  for (const char* name : {"llvmpipe", "softpipe", "SwiftShader"}) {
    if (renderer.find(name) != std::string_view::npos) return true;
  }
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
