// OpenCL's objects as hone holds them, and how a dispatch becomes a launch.
#pragma once

#include <memory>
#include <mutex>
#include <string>
#include <vector>

#include "kernels/backends/gpu/device.hpp"
#include "kernels/backends/opencl/library.hpp"

namespace hone::internal::opencl {

inline constexpr Index kAlignment = 16;  // Of the widest vector, and the unit of a window's offset.

template <typename Object>
struct Release {
  cl_int (*function)(Object) = nullptr;

  void operator()(Object object) const {
    if (check_process()) function(object);
  }
};

template <typename Object>
using Handle = std::unique_ptr<std::remove_pointer_t<Object>, Release<Object>>;

template <typename Value>
inline constexpr std::size_t kSizeOf =
    sizeof(Value);  // NOLINT(bugprone-sizeof-expression): a handle

// The value of a clGet...Info query. Zero if it fails.
template <typename Value, typename Query, typename... Keys>
Value value_of(Query query, Keys... keys) {
  Value value{};
  query(keys..., kSizeOf<Value>, static_cast<void*>(&value), nullptr);
  return value;
}

template <typename Value, typename Query, typename... Keys>
std::vector<Value> values_of(Query query, Keys... keys) {
  std::size_t bytes = 0;
  query(keys..., 0, nullptr, &bytes);
  std::vector<Value> values(bytes / kSizeOf<Value> + 1);  // With a zero at the end.
  query(keys..., bytes, static_cast<void*>(values.data()), nullptr);
  return values;
}

template <typename Query, typename... Keys>
std::string text_of(Query query, Keys... keys) {
  std::string text = values_of<char>(query, keys...).data();
  return text.erase(text.find_last_not_of(" \n") + 1);
}

struct ClBuffer final : Buffer {
  ClBuffer(Handle<cl_mem> handle, Index bytes) : memory(std::move(handle)), size(bytes) {}
  Index bytes() const override { return size; }

  Handle<cl_mem> memory;
  Index size;
};

struct ClImage final : gpu::Image {
  explicit ClImage(Handle<cl_mem> handle) : memory(std::move(handle)) {}
  Handle<cl_mem> memory;
};

inline cl_mem handle_of(const Buffer* buffer) {
  return buffer != nullptr ? static_cast<const ClBuffer*>(buffer)->memory.get() : nullptr;
}

struct ClProgram final : gpu::Program {
  ClProgram(const Library& library, cl_device_id id, Handle<cl_program> built,
            Handle<cl_kernel> entry);

  std::string binary() const override;

  // Enqueues a kernel of this program, whose arguments are set.
  Status launch(cl_command_queue queue, cl_kernel bound, const gpu::Dispatch& dispatch) const;

  const Library& cl;
  cl_device_id device;
  Handle<cl_program> program;
  Handle<cl_kernel> kernel;  // Null in a user's program.
  std::mutex mutex;          // Operators share programs, and a kernel holds its arguments.
};

Result<Handle<cl_kernel>> make_kernel(const Library& cl, cl_program program,
                                      const char* name = "entry");
Status set_arguments(const Library& cl, cl_kernel kernel, const gpu::Dispatch& dispatch);

}  // namespace hone::internal::opencl
