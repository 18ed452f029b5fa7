#include "kernels/backends/opencl/replay.hpp"

#include <algorithm>
#include <optional>

#include "kernels/core/text.hpp"

namespace hone::internal::opencl {
namespace {

// The extension is provisional, and headers declare it in differing ways or not at all. These calls
// have kept their binary form since its first revision.
struct CommandBuffers {
  struct Object;

  static constexpr cl_device_info kCapabilities = 0x12A9;
  static constexpr cl_ulong kCanOverlapItself = 1 << 2;
  static constexpr cl_ulong kFlags = 0x1293;
  static constexpr cl_ulong kMayOverlapItself = 1;

  static std::optional<CommandBuffers> of(const Library& cl, cl_device_id id) {
    const std::string names = text_of(cl.clGetDeviceInfo, id, CL_DEVICE_EXTENSIONS);
    if (std::ranges::count(split(names, ' '), "cl_khr_command_buffer") == 0) return std::nullopt;
    auto* platform = value_of<cl_platform_id>(cl.clGetDeviceInfo, id, CL_DEVICE_PLATFORM);
    const auto find = [&]<typename Function>(Function& function, const char* name) {
      function =
          reinterpret_cast<Function>(cl.clGetExtensionFunctionAddressForPlatform(platform, name));
      return function != nullptr;
    };
    CommandBuffers calls;
    calls.can_overlap =
        (value_of<cl_ulong>(cl.clGetDeviceInfo, id, kCapabilities) & kCanOverlapItself) != 0;
    const bool is_whole = find(calls.create, "clCreateCommandBufferKHR") &&
                          find(calls.launch, "clCommandNDRangeKernelKHR") &&
                          find(calls.finalize, "clFinalizeCommandBufferKHR") &&
                          find(calls.enqueue, "clEnqueueCommandBufferKHR") &&
                          find(calls.release, "clReleaseCommandBufferKHR");
    return is_whole ? std::optional(calls) : std::nullopt;
  }

  bool can_overlap = false;  // One may be enqueued while it is still pending.
  Object* (*create)(cl_uint, const cl_command_queue*, const cl_ulong*, cl_int*) = nullptr;
  cl_int (*launch)(Object*, cl_command_queue, const cl_ulong*, cl_kernel, cl_uint,
                   const std::size_t*, const std::size_t*, const std::size_t*, cl_uint,
                   const cl_uint*, cl_uint*, void*) = nullptr;
  cl_int (*finalize)(Object*) = nullptr;
  cl_int (*enqueue)(cl_uint, cl_command_queue*, Object*, cl_uint, const cl_event*,
                    cl_event*) = nullptr;
  cl_int (*release)(Object*) = nullptr;
};

class BoundReplay final : public gpu::Replay {
 public:
  BoundReplay(const Library& cl, gpu::GpuDevice& device, cl_device_id id, cl_command_queue queue)
      : Replay(device), cl_(cl), queue_(queue), buffers_(CommandBuffers::of(cl, id)) {}

  Status prepare(std::span<const gpu::Command> commands) {
    steps_.resize(commands.size());
    for (std::size_t i = 0; i < commands.size(); ++i) {
      if (!commands[i].is_fixed) continue;
      HONE_ASSIGN(steps_[i].kernel, make_kernel(cl_, program_of(commands[i]).program.get()));
      HONE_TRY(set_arguments(cl_, steps_[i].kernel.get(), commands[i].dispatch));
    }
    for (std::size_t first = 0, end = 0; buffers_ && first < commands.size(); first = end + 1) {
      end = first;
      while (end < commands.size() && commands[end].is_fixed) ++end;
      if (end - first > 1) record(commands, first, end);
    }
    return {};
  }

  Status run(std::span<const gpu::Command> commands) override {
    HONE_TRY(check_process());
    for (std::size_t i = 0; i < commands.size(); ++i) {
      const Step& step = steps_[i];
      const gpu::Command& command = commands[i];
      // A driver may refuse a recording that is still pending. Its launches then go one by one.
      if (step.recording &&
          buffers_->enqueue(0, nullptr, step.recording.get(), 0, nullptr, nullptr) == CL_SUCCESS) {
        i += step.recorded - 1;
      } else if (step.kernel) {
        HONE_TRY(program_of(command).launch(queue_, step.kernel.get(), command.dispatch));
      } else {
        HONE_TRY(device().dispatch(*command.program, command.dispatch));
      }
    }
    return {};
  }

 private:
  struct Step {
    Handle<cl_kernel> kernel;                   // Of a fixed command.
    Handle<CommandBuffers::Object*> recording;  // Of the stretch that it starts.
    std::size_t recorded = 0;
  };

  static const ClProgram& program_of(const gpu::Command& command) {
    return static_cast<const ClProgram&>(*command.program);
  }

  // Leaves the stretch as it is if the driver refuses anything.
  void record(std::span<const gpu::Command> commands, std::size_t first, std::size_t end) {
    constexpr std::array<cl_ulong, 3> kOverlapping{CommandBuffers::kFlags,
                                                   CommandBuffers::kMayOverlapItself, 0};
    cl_int result = CL_SUCCESS;
    Handle<CommandBuffers::Object*> recording(
        buffers_->create(1, &queue_, buffers_->can_overlap ? kOverlapping.data() : nullptr,
                         &result),
        {buffers_->release});
    // Early revisions order commands only by their sync points, even on a queue that is in order.
    cl_uint point = 0;
    for (std::size_t i = first; i < end && result == CL_SUCCESS; ++i) {
      const std::size_t local = commands[i].dispatch.group_size;
      const std::size_t global = commands[i].dispatch.groups * local;
      const cl_uint before = point;
      result = buffers_->launch(recording.get(), nullptr, nullptr, steps_[i].kernel.get(), 1,
                                nullptr, &global, &local, i > first ? 1 : 0,
                                i > first ? &before : nullptr, &point, nullptr);
    }
    if (result != CL_SUCCESS || buffers_->finalize(recording.get()) != CL_SUCCESS) return;
    steps_[first].recording = std::move(recording);
    steps_[first].recorded = end - first;
  }

  const Library& cl_;
  cl_command_queue queue_;
  std::optional<CommandBuffers> buffers_;
  std::vector<Step> steps_;
};

}  // namespace

Result<std::unique_ptr<gpu::Replay>> make_replay(const Library& cl, gpu::GpuDevice& device,
                                                 cl_device_id id, cl_command_queue queue,
                                                 std::span<const gpu::Command> commands) {
  HONE_TRY(check_process());
  auto replay = std::make_unique<BoundReplay>(cl, device, id, queue);
  HONE_TRY(replay->prepare(commands));
  return std::unique_ptr<gpu::Replay>(std::move(replay));
}

}  // namespace hone::internal::opencl
