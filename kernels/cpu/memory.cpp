#include "kernels/cpu/memory.hpp"

#include <unistd.h>

#include <algorithm>
#include <fstream>

namespace hone::internal::cpu {

Index host_memory() {
  const Index physical = Index{sysconf(_SC_PHYS_PAGES)} * sysconf(_SC_PAGESIZE);
  Index limit = 0;
  return std::ifstream("/sys/fs/cgroup/memory.max") >> limit ? std::min(physical, limit) : physical;
}

Result<std::unique_ptr<HostBuffer>> HostBuffer::allocate(Index bytes) {
  void* data = nullptr;
  if (bytes < 0 || posix_memalign(&data, kCacheLine, std::max<Index>(bytes, 1)) != 0) {
    return failure("could not allocate {} bytes of host memory", bytes);
  }
  auto buffer = std::make_unique<HostBuffer>(data, bytes);
  buffer->owned_.reset(data);
  return buffer;
}

}  // namespace hone::internal::cpu
