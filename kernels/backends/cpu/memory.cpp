#include "kernels/backends/cpu/memory.hpp"

#include <sys/mman.h>
#include <unistd.h>

#include <algorithm>
#include <cstdlib>
#include <fstream>

namespace hone::internal::cpu {
namespace {

constexpr Index kHugePage = Index{2} << 20;

std::shared_ptr<void> on_the_heap(Index bytes) {
  void* data = nullptr;
  if (posix_memalign(&data, kCacheLine, std::max<Index>(bytes, 1)) != 0) return nullptr;
  return {data, std::free};
}

// Kernels stride across many small pages at once. The heap would hand back memory that already lies
// in small ones, and a kernel's speed would then depend on what the process had freed before.
std::shared_ptr<void> in_huge_pages(Index bytes) {
  const std::size_t mapped = static_cast<std::size_t>(bytes) + kHugePage;
  void* start = mmap(nullptr, mapped, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
  if (start == MAP_FAILED) return nullptr;
  void* data = start;
  std::size_t room = mapped;
  std::align(kHugePage, bytes, data, room);
  madvise(data, bytes / kHugePage * kHugePage, MADV_HUGEPAGE);  // A system with none ignores this.
  return {data, [start, mapped](void*) { munmap(start, mapped); }};
}

}  // namespace

Index host_memory() {
  const Index physical = Index{sysconf(_SC_PHYS_PAGES)} * sysconf(_SC_PAGESIZE);
  Index limit = 0;
  return std::ifstream("/sys/fs/cgroup/memory.max") >> limit ? std::min(physical, limit) : physical;
}

Result<std::unique_ptr<HostBuffer>> HostBuffer::allocate(Index bytes) {
  std::shared_ptr<void> memory;
  if (bytes >= 0) memory = bytes >= kHugePage ? in_huge_pages(bytes) : on_the_heap(bytes);
  if (memory == nullptr) return failure("could not allocate {} bytes of host memory", bytes);
  auto buffer = std::make_unique<HostBuffer>(memory.get(), bytes);
  buffer->owned_ = std::move(memory);
  return buffer;
}

}  // namespace hone::internal::cpu
