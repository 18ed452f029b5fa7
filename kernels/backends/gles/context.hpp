// Headless EGL. libepoxy aborts on a call that it can't resolve, so every path here first checks
// for the library or the extension that it is about to use.
#pragma once

#include <memory>
#include <vector>

#include "kernels/core/error.hpp"

namespace hone::internal::gles {

class Context {
 public:
  // The EGLDisplay of each device. Not all of them need have GLES 3.1.
  static Result<std::vector<void*>> displays();

  // A GLES 3.1 context, made current. It has a surface of one pixel if it must, or `with_surface`.
  static Result<std::unique_ptr<Context>> create(void* display, bool with_surface = false);

  // The app's context that is current on this thread.
  static Result<std::unique_ptr<Context>> adopt_current();

  Context(void* display, void* context, bool is_owned)
      : display_(display), context_(context), is_owned_(is_owned) {}
  Context(const Context&) = delete;
  Context& operator=(const Context&) = delete;
  ~Context();

  // Makes hone's own context current on this thread, or checks that the app's is.
  Status enter() const;

  bool is_software() const;

 private:
  void* display_;
  void* context_;
  bool is_owned_;
  void* surface_ = nullptr;
};

// Makes the thread's current context current again at the end of a scope.
class KeepCurrent {
 public:
  KeepCurrent();
  KeepCurrent(const KeepCurrent&) = delete;
  KeepCurrent& operator=(const KeepCurrent&) = delete;
  ~KeepCurrent();

 private:
  void* display_;
  void* context_;
  void* draw_;
  void* read_;
};

}  // namespace hone::internal::gles
