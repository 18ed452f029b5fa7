#include "kernels/engines/copy/cpu/simd/joins.hpp"

#include <cstring>

#include "kernels/backends/cpu/simd/targets.hpp"

#undef HWY_TARGET_INCLUDE
#define HWY_TARGET_INCLUDE "kernels/engines/copy/cpu/simd/joins.cpp"
#include <hwy/foreach_target.h>

#include "kernels/engines/copy/cpu/simd/runs-inl.hpp"

HWY_BEFORE_NAMESPACE();
namespace hone::internal::cpu::HWY_NAMESPACE {
namespace {

using Byte = std::uint8_t;
using Bytes = hn::ScalableTag<Byte>;
constexpr Index kVectorBytes = hn::MaxLanes(Bytes{});

// Of fewer than twice kPart bytes, by two moves that may overlap.
template <Index kPart>
HWY_INLINE void copy_short(const Byte* from, Byte* to, Index bytes) {
  if constexpr (kPart > 1) {
    if (bytes < kPart) return copy_short<kPart / 2>(from, to, bytes);
  }
  copy_bytes<kPart>(from, to);
  copy_bytes<kPart>(from + bytes - kPart, to + bytes - kPart);
}

HWY_INLINE void copy_run(const Byte* from, Byte* to, Index bytes, bool streams) {
  if (bytes < kWidest) return copy_short<kWidest / 2>(from, to, bytes);
  if (!streams || (reinterpret_cast<std::uintptr_t>(to) | bytes) % 64 != 0) {
    return copy_wide_run(from, to, bytes);
  }
  for (Index at = 0; at < bytes; at += kVectorBytes) {
    hn::Stream(hn::LoadU(Bytes{}, from + at), Bytes{}, to + at);
  }
}

}  // namespace

void join(std::span<const JoinedRun> runs, Index rows, std::byte* target, Index pitch,
          bool streams) {
  for (Index row = 0; row < rows; ++row) {
    Byte* to = reinterpret_cast<Byte*>(target + row * pitch);
    for (const JoinedRun run : runs) {
      if (run.source != nullptr) {
        copy_run(reinterpret_cast<const Byte*>(run.source + row * run.step), to, run.bytes,
                 streams);
      } else {
        std::memset(to, 0, run.bytes);
      }
      to += run.bytes;
    }
  }
}

}  // namespace hone::internal::cpu::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#if HWY_ONCE
namespace hone::internal::cpu {

Join join_for(Isa isa) { return HONE_FOR_ISA(isa, join); }

}  // namespace hone::internal::cpu
#endif
