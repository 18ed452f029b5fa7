// Empties a CPU's caches, as the rest of a network does between two runs of one layer.
#pragma once

#include <cstdint>
#include <vector>

#include "kernels/backends/cpu/schedule.hpp"

namespace hone::internal {

class CacheFlusher {
 public:
  // The device must outlive the result.
  static Result<CacheFlusher> of(cpu::CpuDevice& device);

  // The device's threads all take part, and so are awake afterwards.
  void flush() const;

 private:
  CacheFlusher(cpu::CpuDevice& device, Index bytes);

  std::vector<std::uint8_t> filler_;
  cpu::Schedule over_lines_;
};

}  // namespace hone::internal
