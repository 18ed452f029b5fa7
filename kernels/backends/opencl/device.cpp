#include "kernels/backends/opencl/device.hpp"

#include <algorithm>
#include <limits>

#include "kernels/backends/gpu/device.hpp"
#include "kernels/backends/gpu/source.hpp"
#include "kernels/backends/opencl/replay.hpp"
#include "kernels/backends/opencl/user_launch.hpp"
#include "kernels/core/device_names.hpp"
#include "kernels/core/text.hpp"

namespace hone::internal::opencl {
namespace {

std::vector<cl_device_id> all_devices(const Library& cl) {
  std::vector<cl_device_id> devices;
  for (cl_platform_id platform : cl.platforms()) {
    cl_uint count = 0;
    if (cl.clGetDeviceIDs(platform, CL_DEVICE_TYPE_ALL, 0, nullptr, &count) != CL_SUCCESS) continue;
    devices.resize(devices.size() + count);
    cl.clGetDeviceIDs(platform, CL_DEVICE_TYPE_ALL, count, &devices[devices.size() - count],
                      nullptr);
  }
  return devices;
}

// NVIDIA lists none of these, but takes its own instructions as inline PTX.
std::vector<std::string> extensions_of(const Library& cl, cl_device_id id) {
  constexpr cl_device_info kComputeCapabilityMajor = 0x4000;
  const std::string text = text_of(cl.clGetDeviceInfo, id, CL_DEVICE_EXTENSIONS);
  const auto lists = [names = split(text, ' ')](std::string_view name) {
    return std::ranges::count(names, name) > 0;
  };
  const cl_uint generation =
      lists("cl_nv_device_attribute_query")
          ? value_of<cl_uint>(cl.clGetDeviceInfo, id, kComputeCapabilityMajor)
          : 0;
  std::vector<std::string> found;
  if (lists("cl_khr_fp16")) found.emplace_back("fp16");
  if (lists("cl_khr_integer_dot_product") &&
      text_of(cl.clGetDeviceInfo, id, CL_DEVICE_VERSION) >= "OpenCL 3")
    found.emplace_back("dot");
  if (lists("cl_arm_integer_dot_product_int8")) found.emplace_back("arm_dot");
  if (generation >= 7) found.emplace_back("dp4a");
  if (generation >= 8) found.emplace_back("mma");
  return found;
}

DeviceInfo describe(const Library& cl, cl_device_id id, int index) {
  const auto text = [&](cl_device_info name) { return text_of(cl.clGetDeviceInfo, id, name); };
  const auto bytes = [&](cl_device_info name) {
    return static_cast<Index>(value_of<cl_ulong>(cl.clGetDeviceInfo, id, name));
  };
  const auto type = value_of<cl_device_type>(cl.clGetDeviceInfo, id, CL_DEVICE_TYPE);
  const bool is_software = (type & CL_DEVICE_TYPE_CPU) != 0;
  // The rest of the version string names the driver, and a CPU's units are its cores online.
  std::string traits = text(CL_DEVICE_VENDOR);
  if (!is_software) {
    traits += fmt::format(", {} units, {} KiB cache",
                          value_of<cl_uint>(cl.clGetDeviceInfo, id, CL_DEVICE_MAX_COMPUTE_UNITS),
                          bytes(CL_DEVICE_GLOBAL_MEM_CACHE_SIZE) >> 10);
  }
  std::string driver = fmt::format("{} ({})", text(CL_DRIVER_VERSION), text(CL_DEVICE_VERSION));
  std::string device = full_name(text(CL_DEVICE_NAME), "", driver);
  return {.backend = Backend::opencl,
          .index = index,
          .name = std::move(device),
          .traits = std::move(traits),
          .driver = std::move(driver),
          .is_software = is_software,
          .extensions = extensions_of(cl, id),
          .memory = bytes(CL_DEVICE_GLOBAL_MEM_SIZE),
          .max_buffer = std::min(bytes(CL_DEVICE_MAX_MEM_ALLOC_SIZE), kAlignment << 32),
          .alignment = kAlignment,
          .buffer_alignment = std::max<Index>(
              value_of<cl_uint>(cl.clGetDeviceInfo, id, CL_DEVICE_MEM_BASE_ADDR_ALIGN) / 8, 1)};
}

Result<std::vector<DeviceInfo>> describe_all(const Library& cl,
                                             const std::vector<cl_device_id>& ids) {
  if (ids.empty()) return unavailable("OpenCL has no device; install a driver, or PoCL");
  std::vector<DeviceInfo> devices(ids.size());
  for (int i = 0; i < std::ssize(ids); ++i) devices[i] = describe(cl, ids[i], i);
  return devices;
}

gpu::Limits limits_of(const Library& cl, cl_device_id id) {
  const auto query = cl.clGetDeviceInfo;
  const auto size = [&](cl_device_info name) {
    return static_cast<Index>(value_of<std::size_t>(query, id, name));
  };
  const auto along_x = values_of<std::size_t>(query, id, CL_DEVICE_MAX_WORK_ITEM_SIZES)[0];
  const bool has_images = value_of<cl_bool>(query, id, CL_DEVICE_IMAGE_SUPPORT) == CL_TRUE &&
                          size(CL_DEVICE_IMAGE2D_MAX_WIDTH) >= gpu::kImageWidth;
  // Some drivers keep a few bytes of local memory for themselves.
  const auto shared = static_cast<Index>(value_of<cl_ulong>(query, id, CL_DEVICE_LOCAL_MEM_SIZE));
  return {.group_size = std::min(size(CL_DEVICE_MAX_WORK_GROUP_SIZE), static_cast<Index>(along_x)),
          .groups = Index{1} << 21,  // Keeps the global size within 32 bits.
          .shared_bytes = std::min(shared, Index{64} << 10) - 64,
          .window_bytes = std::numeric_limits<Index>::max(),
          .image_height = has_images ? size(CL_DEVICE_IMAGE2D_MAX_HEIGHT) : 0,
          .iterations = Index{1} << 20,  // Longer sums lose precision.
          .clock = 1e6 * std::max<cl_uint>(
                             value_of<cl_uint>(query, id, CL_DEVICE_MAX_CLOCK_FREQUENCY), 100),
          .compute_units = value_of<cl_uint>(query, id, CL_DEVICE_MAX_COMPUTE_UNITS),
          .unit_shared_bytes = 4 * shared,  // A guess: OpenCL only gives one group's share.
          .has_fast_shared_memory =
              value_of<cl_device_local_mem_type>(query, id, CL_DEVICE_LOCAL_MEM_TYPE) == CL_LOCAL,
          .has_narrow_stores = true,
          .may_refuse_launches =
              (value_of<cl_device_type>(query, id, CL_DEVICE_TYPE) & CL_DEVICE_TYPE_CPU) == 0};
}

class ClDevice final : public gpu::GpuDevice {
 public:
  ClDevice(const Library& cl, cl_device_id id, int index, Handle<cl_context> context,
           Handle<cl_command_queue> queue, const DeviceOptions& options)
      : GpuDevice(describe(cl, id, index), limits_of(cl, id), options),
        cl_(cl),
        id_(id),
        context_(std::move(context)),
        queue_(std::move(queue)) {}

  ~ClDevice() override {
    if (check_process()) cl_.clFinish(queue());
    forget_programs();
  }

  cl_context context() const { return context_.get(); }
  cl_command_queue queue() const { return queue_.get(); }

  Result<std::unique_ptr<Buffer>> allocate(Index bytes) override {
    HONE_TRY(check_process());
    if (bytes < 0 || bytes > info().max_buffer) {
      return bad_input("{} bytes are past the limit of {} for a buffer on {}", bytes,
                       info().max_buffer, info().name);
    }
    cl_int result = CL_SUCCESS;
    cl_mem memory = cl_.clCreateBuffer(context(), CL_MEM_READ_WRITE, std::max<Index>(bytes, 1),
                                       nullptr, &result);
    HONE_TRY(check(result, "allocate a buffer"));
    return own(memory, bytes);
  }

  Result<std::unique_ptr<Buffer>> wrap(cl_mem memory) {
    HONE_TRY(check_process());
    const auto query = cl_.clGetMemObjectInfo;
    if (memory == nullptr ||
        value_of<cl_mem_object_type>(query, memory, CL_MEM_TYPE) != CL_MEM_OBJECT_BUFFER) {
      return bad_input("the cl_mem is not a buffer");
    }
    if (value_of<cl_context>(query, memory, CL_MEM_CONTEXT) != context()) {
      return bad_input("the cl_mem belongs to another context than the device's");
    }
    if (value_of<std::uintptr_t>(query, memory, CL_MEM_HOST_PTR) % kAlignment != 0) {
      return bad_input("the cl_mem's host pointer is not a multiple of {}", kAlignment);
    }
    HONE_TRY(check(cl_.clRetainMemObject(memory), "retain a buffer"));
    return own(memory, static_cast<Index>(value_of<std::size_t>(query, memory, CL_MEM_SIZE)));
  }

  Status write(BufferView target, std::span<const std::byte> bytes) override {
    HONE_TRY(check_process());
    HONE_TRY(gpu::check_range(target, std::ssize(bytes)));
    if (bytes.empty()) return {};
    return check(cl_.clEnqueueWriteBuffer(queue(), handle_of(target.buffer), CL_TRUE, target.offset,
                                          bytes.size(), bytes.data(), 0, nullptr, nullptr),
                 "write a buffer");
  }

  Status read(BufferView source, std::span<std::byte> bytes) override {
    HONE_TRY(check_process());
    HONE_TRY(gpu::check_range(source, std::ssize(bytes)));
    if (bytes.empty()) return {};
    return after_work(cl_.clEnqueueReadBuffer(queue(), handle_of(source.buffer), CL_TRUE,
                                              source.offset, bytes.size(), bytes.data(), 0, nullptr,
                                              nullptr));
  }

  Status finish() override {
    HONE_TRY(check_process());
    return after_work(cl_.clFinish(queue()));
  }

  Status copy(BufferView source, BufferView target, Index bytes) override {
    HONE_TRY(check_process());
    return check(
        cl_.clEnqueueCopyBuffer(queue(), handle_of(source.buffer), handle_of(target.buffer),
                                source.offset, target.offset, bytes, 0, nullptr, nullptr),
        "copy a buffer");
  }

  Status dispatch(gpu::Program& program, const gpu::Dispatch& dispatch) override {
    HONE_TRY(check_process());
    auto& built = static_cast<ClProgram&>(program);
    const std::scoped_lock lock(built.mutex);
    HONE_TRY(set_arguments(cl_, built.kernel.get(), dispatch));
    return built.launch(queue(), built.kernel.get(), dispatch);
  }

  Result<std::unique_ptr<gpu::Replay>> make_replay(
      std::span<const gpu::Command> commands) override {
    return opencl::make_replay(cl_, *this, id_, queue(), commands);
  }

  Result<std::unique_ptr<gpu::BoundLaunch>> bind(const gpu::UserLaunch& launch) override {
    return bind_launch(*this, queue(), launch);
  }

  Result<std::unique_ptr<gpu::Image>> make_image(std::span<const float> texels) override {
    HONE_TRY(check_process());
    const cl_image_format format{CL_RGBA, CL_FLOAT};
    cl_image_desc shape{};
    shape.image_type = CL_MEM_OBJECT_IMAGE2D;
    shape.image_width = gpu::kImageWidth;
    shape.image_height = texels.size() / (4 * gpu::kImageWidth);
    cl_int result = CL_SUCCESS;
    cl_mem image = cl_.clCreateImage(context(), CL_MEM_READ_ONLY | CL_MEM_COPY_HOST_PTR, &format,
                                     &shape, const_cast<float*>(texels.data()), &result);
    HONE_TRY(check(result, "make an image"));
    return std::unique_ptr<gpu::Image>(
        std::make_unique<ClImage>(Handle<cl_mem>(image, {cl_.clReleaseMemObject})));
  }

 private:
  std::unique_ptr<Buffer> own(cl_mem memory, Index bytes) const {
    return std::make_unique<ClBuffer>(Handle<cl_mem>(memory, {cl_.clReleaseMemObject}), bytes);
  }

  // A kernel's fault surfaces when the host waits, and the context is of no use after it.
  Status after_work(cl_int result) const {
    if (result == CL_SUCCESS) return {};
    return unavailable("{} is lost: its work failed with OpenCL error {}", info().name, result);
  }

  Result<std::shared_ptr<gpu::Program>> build(const std::string& text) override {
    const char* start = text.c_str();
    cl_int result = CL_SUCCESS;
    cl_program program = cl_.clCreateProgramWithSource(context(), 1, &start, nullptr, &result);
    HONE_TRY(check(result, "take a program"));
    if (const std::size_t first = gpu::kOptionsMark.size(); text.starts_with(gpu::kOptionsMark)) {
      return link({program, {cl_.clReleaseProgram}},
                  text.substr(first, text.find('\n') - first).c_str());
    }
    // A compiler may declare the dot products in OpenCL C 3.0 alone.
    const bool has_dots =
        limits().dot == gpu::Limits::Dot::khronos && text.find("dot_4x8packed") != text.npos;
    return link({program, {cl_.clReleaseProgram}},
                has_dots ? "-cl-std=CL3.0 -w" : gpu::kOpenClOptions);
  }

  Result<std::shared_ptr<gpu::Program>> load(const std::string& binary) override {
    const auto* start = reinterpret_cast<const unsigned char*>(binary.data());
    const std::size_t size = binary.size();
    cl_int result = CL_SUCCESS;
    cl_program program =
        cl_.clCreateProgramWithBinary(context(), 1, &id_, &size, &start, nullptr, &result);
    HONE_TRY(check(result, "load a program"));
    return link({program, {cl_.clReleaseProgram}}, gpu::kOpenClOptions);
  }

  Result<std::shared_ptr<gpu::Program>> link(Handle<cl_program> program, const char* options) {
    const cl_int result = cl_.clBuildProgram(program.get(), 1, &id_, options, nullptr, nullptr);
    if (result != CL_SUCCESS) {
      return failure("OpenCL failed to compile a program (error {}): {}", result,
                     text_of(cl_.clGetProgramBuildInfo, program.get(), id_, CL_PROGRAM_BUILD_LOG));
    }
    Result<Handle<cl_kernel>> kernel = make_kernel(cl_, program.get());
    return std::shared_ptr<gpu::Program>(std::make_shared<ClProgram>(
        cl_, id_, std::move(program), kernel ? *std::move(kernel) : Handle<cl_kernel>()));
  }

  Library cl_;
  cl_device_id id_;
  Handle<cl_context> context_;
  Handle<cl_command_queue> queue_;
};

}  // namespace

Result<std::vector<DeviceInfo>> list_devices() {
  HONE_ASSIGN(const Library cl, Library::open());
  return describe_all(cl, all_devices(cl));
}

Result<std::unique_ptr<Device>> open_device(const DeviceOptions& options) {
  HONE_ASSIGN(const Library cl, Library::open());
  const std::vector<cl_device_id> ids = all_devices(cl);
  HONE_ASSIGN(const std::vector<DeviceInfo> devices, describe_all(cl, ids));
  HONE_ASSIGN(const int index, gpu::choose_device(devices, options));
  cl_int result = CL_SUCCESS;
  Handle<cl_context> context(cl.clCreateContext(nullptr, 1, &ids[index], nullptr, nullptr, &result),
                             {cl.clReleaseContext});
  Handle<cl_command_queue> queue(
      context ? cl.clCreateCommandQueue(context.get(), ids[index], 0, &result) : nullptr,
      {cl.clReleaseCommandQueue});
  if (!queue)
    return unavailable("{} failed to open (OpenCL error {})", devices[index].name, result);
  auto device = std::make_unique<ClDevice>(cl, ids[index], index, std::move(context),
                                           std::move(queue), options);
  if (!options.index) device->warn_if_software("");
  return std::unique_ptr<Device>(std::move(device));
}

Result<std::unique_ptr<Device>> adopt_device(void* context, void* queue,
                                             const DeviceOptions& options) {
  HONE_ASSIGN(const Library cl, Library::open());
  auto* app_context = static_cast<cl_context>(context);
  auto* app_queue = static_cast<cl_command_queue>(queue);
  const auto query = cl.clGetCommandQueueInfo;
  if (context == nullptr || queue == nullptr ||
      value_of<cl_context>(query, app_queue, CL_QUEUE_CONTEXT) != app_context) {
    return bad_input("the cl_command_queue is not one of the cl_context's");
  }
  if ((value_of<cl_command_queue_properties>(query, app_queue, CL_QUEUE_PROPERTIES) &
       CL_QUEUE_OUT_OF_ORDER_EXEC_MODE_ENABLE) != 0) {
    return bad_input("the cl_command_queue is out of order; hone needs one that is in order");
  }
  auto* id = value_of<cl_device_id>(query, app_queue, CL_QUEUE_DEVICE);
  const std::vector<cl_device_id> ids = all_devices(cl);
  const auto index = static_cast<int>(std::ranges::find(ids, id) - ids.begin());
  cl.clRetainContext(app_context);
  cl.clRetainCommandQueue(app_queue);
  return std::unique_ptr<Device>(std::make_unique<ClDevice>(
      cl, id, index, Handle<cl_context>(app_context, {cl.clReleaseContext}),
      Handle<cl_command_queue>(app_queue, {cl.clReleaseCommandQueue}), options));
}

Result<std::unique_ptr<Buffer>> wrap_buffer(Device& device, void* memory) {
  if (device.info().backend != Backend::opencl) {
    return bad_input("a cl_mem needs an opencl device, not {}", to_string(device.info().backend));
  }
  return static_cast<ClDevice&>(device).wrap(static_cast<cl_mem>(memory));
}

void* context_of(const Device& device) { return static_cast<const ClDevice&>(device).context(); }
void* queue_of(const Device& device) { return static_cast<const ClDevice&>(device).queue(); }
void* memory_of(const Buffer& buffer) { return handle_of(&buffer); }

}  // namespace hone::internal::opencl
