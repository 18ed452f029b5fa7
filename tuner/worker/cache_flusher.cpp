#include "tuner/worker/cache_flusher.hpp"

#include <algorithm>
#include <atomic>

#include "kernels/backends/cpu/memory.hpp"

namespace hone::internal {
namespace {

// Caches don't evict in strict order, so it takes several times their size.
constexpr Index kCacheSizes = 3;
constexpr Index kLeastBytes = Index{16} << 20;
constexpr Index kMostBytes = Index{256} << 20;

}  // namespace

// Pages that were never written would all be the system's one page of zeros.
CacheFlusher::CacheFlusher(cpu::CpuDevice& device, Index bytes)
    : filler_(bytes, 1),
      over_lines_(device,
                  {.parameters = {{"threads", Index{device.info().threads}}, {"grain", Index{8}}}},
                  bytes / cpu::kCacheLine) {}

Result<CacheFlusher> CacheFlusher::of(cpu::CpuDevice& device) {
  HONE_ASSIGN(const cpu::Topology topology, cpu::Topology::detect());
  return CacheFlusher(device,
                      std::clamp(kCacheSizes * topology.largest_cache, kLeastBytes, kMostBytes));
}

void CacheFlusher::flush() const {
  std::atomic<unsigned> sum{0};  // So that the reads happen.
  over_lines_.run([&](cpu::Piece piece) {
    unsigned part = 0;
    for (Index line = piece.begin; line < piece.end; ++line)
      part += filler_[line * cpu::kCacheLine];
    sum += part;
  });
}

}  // namespace hone::internal
