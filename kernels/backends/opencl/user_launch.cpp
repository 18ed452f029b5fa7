#include "kernels/backends/opencl/user_launch.hpp"

#include "kernels/core/text.hpp"

namespace hone::internal::opencl {
namespace {

using Tensor = gpu::UserLaunch::Tensor;

// A user's kernel takes no offsets, so a tensor within a buffer is given as a sub-buffer, which is
// kept for the next run. Where the driver allows none at that offset, it is given as a copy.
class ClLaunch final : public gpu::BoundLaunch {
 public:
  ClLaunch(gpu::GpuDevice& device, cl_command_queue queue, gpu::UserLaunch launch,
           Handle<cl_kernel> kernel)
      : device_(device),
        queue_(queue),
        launch_(std::move(launch)),
        cl_(static_cast<const ClProgram&>(*launch_.program).cl),
        kernel_(std::move(kernel)),
        global_(launch_.global.begin(), launch_.global.end()),
        local_(launch_.local.begin(), launch_.local.end()),
        slots_(launch_.arguments.size()) {}

  // Every argument is set once here, so that one of the wrong kind is refused before any run.
  Status set_up() {
    const auto count = value_of<cl_uint>(cl_.clGetKernelInfo, kernel_.get(), CL_KERNEL_NUM_ARGS);
    if (count != slots_.size()) {
      return failure("{} takes {} arguments, but the launch gives {}", launch_.function, count,
                     slots_.size());
    }
    for (std::size_t i = 0; i < count; ++i) {
      const auto set_own = [&]<typename Given>(const Given& given) {
        if constexpr (std::is_same_v<Given, Tensor>) {
          return set(i, cl_mem{});
        } else {
          return set(i, given);
        }
      };
      if (std::visit(set_own, launch_.arguments[i])) continue;
      return failure("argument {} of {} is not {}", i + 1, launch_.function,
                     launch_.arguments[i].index() == 0 ? "a buffer" : "a number of 32 bits");
    }
    return {};
  }

  Status run(const std::function<BufferView(Index)>& view_of) override {
    HONE_TRY(check_process());
    const std::scoped_lock lock(mutex_);
    for (std::size_t i = 0; i < slots_.size(); ++i) {
      const auto* tensor = std::get_if<Tensor>(&launch_.arguments[i]);
      if (tensor == nullptr) continue;
      HONE_ASSIGN(cl_mem memory, memory_for(slots_[i], view_of(tensor->place), tensor->bytes));
      HONE_TRY(set(i, memory));
    }
    HONE_TRY(check(
        cl_.clEnqueueNDRangeKernel(queue_, kernel_.get(), global_.size(), nullptr, global_.data(),
                                   local_.empty() ? nullptr : local_.data(), 0, nullptr, nullptr),
        "launch a kernel"));
    for (std::size_t i = 0; i < slots_.size(); ++i) {
      const auto* tensor = std::get_if<Tensor>(&launch_.arguments[i]);
      if (tensor == nullptr || !tensor->is_written || !slots_[i].is_copied) continue;
      HONE_TRY(device_.copy({slots_[i].copy.get()}, view_of(tensor->place), tensor->bytes));
    }
    return {};
  }

 private:
  struct Slot {
    cl_mem parent = nullptr;  // Which `part` retains, so that its handle is not used again.
    Index offset = 0;
    Handle<cl_mem> part;
    std::unique_ptr<Buffer> copy;
    bool is_copied = false;
  };

  template <typename Given>
  Status set(std::size_t place, Given given) {
    return check(
        cl_.clSetKernelArg(kernel_.get(), place, kSizeOf<Given>, static_cast<void*>(&given)),
        "set an argument");
  }

  Result<cl_mem> memory_for(Slot& slot, BufferView view, Index bytes) {
    cl_mem parent = handle_of(view.buffer);
    slot.is_copied = false;
    if (view.offset == 0) return parent;
    if (slot.part == nullptr || slot.parent != parent || slot.offset != view.offset) {
      const cl_buffer_region region{static_cast<std::size_t>(view.offset),
                                    static_cast<std::size_t>(bytes)};
      const bool is_aligned = view.offset % device_.info().buffer_alignment == 0;
      slot.part = {is_aligned ? cl_.clCreateSubBuffer(parent, 0, CL_BUFFER_CREATE_TYPE_REGION,
                                                      &region, nullptr)
                              : nullptr,
                   {cl_.clReleaseMemObject}};
      slot.parent = parent;
      slot.offset = view.offset;
    }
    if (slot.part != nullptr) return slot.part.get();
    if (slot.copy == nullptr) {
      HONE_ASSIGN(slot.copy, device_.allocate(bytes));
    }
    slot.is_copied = true;
    HONE_TRY(device_.copy(view, {slot.copy.get()}, bytes));
    return handle_of(slot.copy.get());
  }

  gpu::GpuDevice& device_;
  cl_command_queue queue_;
  gpu::UserLaunch launch_;
  const Library& cl_;
  Handle<cl_kernel> kernel_;
  std::vector<std::size_t> global_;
  std::vector<std::size_t> local_;
  std::mutex mutex_;  // Sessions share it, and a kernel holds its arguments.
  std::vector<Slot> slots_;
};

}  // namespace

Result<std::unique_ptr<gpu::BoundLaunch>> bind_launch(gpu::GpuDevice& device,
                                                      cl_command_queue queue,
                                                      gpu::UserLaunch launch) {
  const auto& program = static_cast<const ClProgram&>(*launch.program);
  Result<Handle<cl_kernel>> kernel =
      make_kernel(program.cl, program.program.get(), launch.function.c_str());
  if (!kernel) return failure("the source has no kernel named {}", quote(launch.function));
  auto bound = std::make_unique<ClLaunch>(device, queue, std::move(launch), *std::move(kernel));
  HONE_TRY(bound->set_up());
  return std::unique_ptr<gpu::BoundLaunch>(std::move(bound));
}

}  // namespace hone::internal::opencl
