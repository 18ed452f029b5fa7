// A user's OpenCL or GLES source, which is compiled as it stands, after its macros.
#include "kernels/backends/gpu/source.hpp"
#include "kernels/backends/gpu/user_launch.hpp"
#include "kernels/core/text.hpp"
#include "kernels/custom/instance.hpp"

namespace hone::internal::custom {
namespace {

// OpenCL has one program for all the launches. A shader has one function, which main() calls.
std::string program_of(const UserKernel& kernel, const Instance& instance,
                       const Instance::Launch& launch) {
  if (kernel.backend == Backend::opencl) {
    return fmt::format("{}{}\n{}{}", gpu::kOptionsMark, join(kernel.flags, " "),
                       instance.definitions(), kernel.source);
  }
  std::string macros = instance.definitions();
  for (std::size_t i = 0; i < 3; ++i) {
    macros += fmt::format("#define LOCAL_{} {}\n", "XYZ"[i],
                          i < launch.local.size() ? launch.local[i] : 1);
  }
  std::string text = kernel.source;  // Its first line is #version.
  text.insert(text.find('\n') + 1, macros);
  if (launch.function != "main")
    text += fmt::format("\nvoid main() {{ {}(); }}\n", launch.function);
  return text;
}

using Launches = std::vector<std::unique_ptr<gpu::BoundLaunch>>;

Result<Launches> launches_of(const UserKernel& kernel, const Problem& problem,
                             const Instance& instance, gpu::GpuDevice& device) {
  using Kind = UserKernel::Argument::Kind;
  Launches launches;
  for (const Instance::Launch& given : instance.launches) {
    gpu::UserLaunch launch{
        .function = given.function, .global = given.global, .local = given.local};
    HONE_ASSIGN(launch.program, device.compile(program_of(kernel, instance, given)));
    for (const auto& [kind, integer, real] : given.arguments) {
      if (kind == Kind::real) launch.arguments.emplace_back(real);
      if (kind == Kind::integer) launch.arguments.emplace_back(static_cast<std::int32_t>(integer));
      if (kind == Kind::buffer) {
        launch.arguments.emplace_back(gpu::UserLaunch::Tensor{
            integer, instance.bytes[integer], integer >= std::ssize(problem.given())});
      }
    }
    HONE_ASSIGN(launches.emplace_back(), device.bind(launch));
  }
  return launches;
}

class UserProgram final : public Kernel {
 public:
  UserProgram(InstanceBuffers buffers, Launches launches)
      : buffers_(std::move(buffers)), launches_(std::move(launches)) {}

  Status run(const Arguments& arguments) override {
    const auto view_of = [&](Index buffer) { return buffers_.view_of(buffer, arguments); };
    for (const auto& launch : launches_) HONE_TRY(launch->run(view_of));
    return {};
  }

 private:
  InstanceBuffers buffers_;
  Launches launches_;
};

}  // namespace

Algorithm gpu_algorithm(const std::shared_ptr<const UserKernel>& kernel) {
  const auto space = [kernel](const Problem& problem, const Device& device) {
    const gpu::Limits& limits = static_cast<const gpu::GpuDevice&>(device).limits();
    return space_of(kernel, problem, device.info(),
                    {limits.group_size, limits.shared_bytes, limits.compute_units});
  };
  const auto prepare = [kernel](const Problem& problem, const Config& config, Device& device,
                                const Constants& constants) -> KernelResult {
    HONE_ASSIGN(const Instance instance, Instance::of(*kernel, problem, config));
    HONE_ASSIGN(Launches launches,
                launches_of(*kernel, problem, instance, static_cast<gpu::GpuDevice&>(device)));
    HONE_ASSIGN(InstanceBuffers buffers,
                InstanceBuffers::make(instance, problem, device, constants));
    return std::unique_ptr<Kernel>(
        std::make_unique<UserProgram>(std::move(buffers), std::move(launches)));
  };
  const auto compile = [kernel](const Problem& problem, const Config& config,
                                Device& device) -> Status {
    HONE_ASSIGN(const Instance instance, Instance::of(*kernel, problem, config));
    return launches_of(*kernel, problem, instance, static_cast<gpu::GpuDevice&>(device)).status();
  };
  return {space, prepare, compile, compile};
}

}  // namespace hone::internal::custom
