#include <dlfcn.h>

#include "kernels/backends/opencl/device.hpp"
#include "kernels/verify/reference.hpp"
#include "suite/peers/peer.hpp"

namespace hone::internal::peers {
namespace {

// CLBlast's C interface, which spares the build its headers. A matrix is a cl_mem, an offset and a
// row's length, and a queue is a pointer to a cl_command_queue.
constexpr int kRowMajor = 101;
constexpr int kAsItIs = 111;
using Size = std::size_t;
using ScratchSize = int (*)(int, int, int, Size, Size, Size, Size, Size, Size, Size, Size, Size,
                            void**, Size*);
using Sgemm = int (*)(int, int, int, Size, Size, Size, float, void*, Size, Size, void*, Size, Size,
                      float, void*, Size, Size, void**, void**, void*);

Status check(int result) {
  return result == 0 ? Status{} : failure("CLBlast gave error {}", result);
}

Result<std::shared_ptr<Buffer>> upload(Device& device, const Bytes& bytes) {
  HONE_ASSIGN(std::shared_ptr<Buffer> buffer, device.allocate(std::ssize(bytes)));
  HONE_TRY(device.write({buffer.get()}, bytes));
  return buffer;
}

// It gets its scratch buffer beforehand, as hone gets its workspace, and adds no bias.
Result<std::vector<Peer>> sgemm(const Problem& problem, Device& device) {
  void* library = dlopen("libclblast.so.1", RTLD_NOW | RTLD_LOCAL);
  if (library == nullptr) return unavailable("CLBlast is left out: {}", dlerror());
  const auto size_of = reinterpret_cast<ScratchSize>(dlsym(library, "CLBlastSGemmTempBufferSize"));
  const auto multiply = reinterpret_cast<Sgemm>(dlsym(library, "CLBlastSgemmWithTempBuffer"));
  if (size_of == nullptr || multiply == nullptr) return unavailable("CLBlast is older than 1.4");

  const Size m = problem.output().shape[0];
  const Size n = problem.output().shape[1];
  const Size k = problem.input().shape[1];
  void* queue = opencl::queue_of(device);
  Size scratch_bytes = 0;
  HONE_TRY(check(
      size_of(kRowMajor, kAsItIs, kAsItIs, m, n, k, 0, k, 0, n, 0, n, &queue, &scratch_bytes)));
  Operands operands = random_operands(problem, 1);
  operands.back().clear();
  Bytes output(problem.output().bytes());
  HONE_ASSIGN(const auto a, upload(device, operands[0]));
  HONE_ASSIGN(const auto b, upload(device, operands[1]));
  HONE_ASSIGN(const auto c, upload(device, output));
  HONE_ASSIGN(const std::shared_ptr<Buffer> scratch,
              device.allocate(static_cast<Index>(scratch_bytes)));
  const auto run = [=]() mutable {
    return check(multiply(kRowMajor, kAsItIs, kAsItIs, m, n, k, 1, opencl::memory_of(*a), 0, k,
                          opencl::memory_of(*b), 0, n, 0, opencl::memory_of(*c), 0, n, &queue,
                          nullptr, opencl::memory_of(*scratch)));
  };
  HONE_ASSIGN(Sampler sample, sampler_of(device, run));
  HONE_TRY(device.read({c.get()}, output));
  HONE_TRY(Reference(problem, operands).compare(output).status().at("CLBlast"));
  return std::vector<Peer>{{"CLBlast", std::move(sample), "SGEMM"}};
}

}  // namespace

PeerSource clblast() {
  return [](const Problem& problem, Device& device) -> Result<std::vector<Peer>> {
    const bool serves = device.info().backend == Backend::opencl && problem.op().name == "gemm" &&
                        problem.dtype() == DataType::f32 && problem.activation().is_identity();
    return serves ? sgemm(problem, device) : std::vector<Peer>{};
  };
}

}  // namespace hone::internal::peers
