// A user's C function. The system's compiler makes a library of it, with a caller for each launch.
#include <dlfcn.h>
#include <unistd.h>

#include <cstdlib>

#include "kernels/backends/cpu/memory.hpp"
#include "kernels/backends/cpu/schedule.hpp"
#include "kernels/core/child_process.hpp"
#include "kernels/core/files.hpp"
#include "kernels/core/temporary_folder.hpp"
#include "kernels/custom/instance.hpp"

namespace hone::internal::custom {
namespace {

using Kind = UserKernel::Argument::Kind;
using Library = std::unique_ptr<void, int (*)(void*)>;
using Caller = void (*)(void* const* buffers, int first, int end);

constexpr std::size_t kMostBuffers = 128;  // More than a kernel file can name.

// The user's macros are in force here, so its own names all start with hone_.
std::string text_of(const UserKernel& kernel, const Instance& instance) {
  std::string text = instance.definitions() + kernel.source + "\n#line 1 \"hone's caller\"\n";
  for (int number = 0; const Instance::Launch& launch : instance.launches) {
    std::string arguments;
    for (const auto& [kind, integer, real] : launch.arguments) {
      arguments += arguments.empty() ? "" : ", ";
      arguments += kind == Kind::buffer    ? fmt::format("hone_buffers[{}]", integer)
                   : kind == Kind::integer ? std::to_string(integer)
                   : kind == Kind::real    ? fmt::format("{:a}f", real)
                                           : "hone_index";
    }
    text += fmt::format(
        "__attribute__((visibility(\"default\")))\n"
        "void hone_launch_{}(void* const* hone_buffers, int hone_index, int hone_end) {{\n"
        "  for (; hone_index < hone_end; ++hone_index) {}({});\n}}\n",
        number++, launch.function, arguments);
  }
  return text;
}

Result<Library> compiled(const UserKernel& kernel, const Instance& instance) {
  TemporaryFolder folder;
  HONE_ASSIGN(const std::string path, folder.path());
  HONE_TRY(write_file_atomically(path + "/kernel.c", text_of(kernel, instance)));
  const char* const named = std::getenv("HONE_CC");
  std::vector<std::string> command{named != nullptr ? named : "cc",
                                   path + "/kernel.c",
                                   "-o",
                                   path + "/kernel.so",
                                   "-shared",
                                   "-fPIC",
                                   "-fvisibility=hidden",
                                   "-Werror=implicit-function-declaration",
                                   "-Werror=int-conversion",
                                   "-lm",
                                   "-O3"};
  if (kernel.flags.empty()) command.emplace_back("-march=native");
  command.insert(command.end(), kernel.flags.begin(), kernel.flags.end());
  Result<ChildProcess> compiler =
      ChildProcess::start({.command = command, .input = "/dev/null", .connected = {STDERR_FILENO}});
  if (!compiler) {
    return failure("a C function needs a compiler, which HONE_CC can name: {}",
                   compiler.status().message());
  }
  std::string log;
  std::array<char, 4096> piece{};
  for (ssize_t count = 0; (count = read(compiler->connection(0), piece.data(), piece.size())) > 0 ||
                          (count < 0 && errno == EINTR);) {
    log.append(piece.data(), std::max<ssize_t>(count, 0));
  }
  if (const ChildExit exit = compiler->wait(); exit.status != 0 || exit.signal != 0) {
    return failure("{} failed to compile it:\n{}", command[0], log);
  }
  Library library(dlopen((path + "/kernel.so").c_str(), RTLD_NOW | RTLD_LOCAL), dlclose);
  if (library == nullptr) return failure("it compiled, but doesn't load: {}", dlerror());
  return library;
}

class Function final : public Kernel {
 public:
  Function(Library library, InstanceBuffers buffers, const Instance& instance, const Config& config,
           cpu::CpuDevice& device)
      : library_(std::move(library)), buffers_(std::move(buffers)), count_(instance.bytes.size()) {
    for (const Instance::Launch& launch : instance.launches) {
      const std::string name = fmt::format("hone_launch_{}", calls_.size());
      Call& call =
          calls_.emplace_back(Call{reinterpret_cast<Caller>(dlsym(library_.get(), name.c_str()))});
      if (!launch.global.empty()) call.schedule.emplace(device, config, launch.global[0]);
    }
  }

  Status run(const Arguments& arguments) override {
    std::array<void*, kMostBuffers> addresses;
    for (std::size_t i = 0; i < count_; ++i) {
      addresses[i] = cpu::address_of(buffers_.view_of(i, arguments));
    }
    for (const Call& call : calls_) {
      const auto run_piece = [&](cpu::Piece piece) {
        call.caller(addresses.data(), static_cast<int>(piece.begin), static_cast<int>(piece.end));
      };
      call.schedule ? call.schedule->run(run_piece) : run_piece({0, 1});
    }
    return {};
  }

 private:
  struct Call {
    Caller caller;
    std::optional<cpu::Schedule> schedule;
  };

  Library library_;
  InstanceBuffers buffers_;
  std::size_t count_;
  std::vector<Call> calls_;
};

Space function_space(const std::shared_ptr<const UserKernel>& kernel, const Problem& problem,
                     const Device& device) {
  Space space = space_of(kernel, problem, device.info(), {1, 0, device.info().threads});
  const auto is_whole = [](const UserKernel::Launch& launch) { return launch.global.empty(); };
  if (space.refusal() || std::ranges::all_of(kernel->launches, is_whole)) return space;
  const auto units = [kernel,
                      sizes = kernel->sizes_of(problem).value_or(Shape{})](const Config& config) {
    const std::vector<double> values = values_of(*kernel, sizes, config);
    Index most = 1;
    for (const UserKernel::Launch& launch : kernel->launches) {
      if (launch.global.empty()) continue;
      if (const Result<Index> own = launch.global[0].whole(values)) most = std::max(most, *own);
    }
    return most;
  };
  cpu::add_threading(space, problem, static_cast<const cpu::CpuDevice&>(device), units);
  return space;
}

}  // namespace

Algorithm cpu_algorithm(const std::shared_ptr<const UserKernel>& kernel) {
  return {std::bind_front(function_space, kernel),
          [kernel](const Problem& problem, const Config& config, Device& device,
                   const Constants& constants) -> KernelResult {
            HONE_ASSIGN(const Instance instance, Instance::of(*kernel, problem, config));
            HONE_ASSIGN(Library library, compiled(*kernel, instance));
            HONE_ASSIGN(InstanceBuffers buffers,
                        InstanceBuffers::make(instance, problem, device, constants));
            return cpu::make_kernel<Function>(std::move(library), std::move(buffers), instance,
                                              config, static_cast<cpu::CpuDevice&>(device));
          }};
}

}  // namespace hone::internal::custom
