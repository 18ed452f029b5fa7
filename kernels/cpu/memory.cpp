#include "kernels/cpu/memory.hpp"

#include <sys/mman.h>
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
  constexpr Index kHugePage = Index{2} << 20;
  const Index alignment = bytes >= kHugePage ? kHugePage : kCacheLine;
  void* data = nullptr;
  if (bytes < 0 || posix_memalign(&data, alignment, std::max<Index>(bytes, 1)) != 0) {
    return failure("could not allocate {} bytes of host memory", bytes);
  }
  // Kernels stride across many small pages at once. A system without huge ones ignores this.
  if (bytes >= kHugePage) madvise(data, bytes / kHugePage * kHugePage, MADV_HUGEPAGE);
  auto buffer = std::make_unique<HostBuffer>(data, bytes);
  buffer->owned_.reset(data);
  return buffer;
}

}  // namespace hone::internal::cpu
