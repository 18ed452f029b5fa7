// The copy of a run of a few vectors, which a call of the C library would take longer to start.
#if defined(HONE_RUNS_INL) == defined(HWY_TARGET_TOGGLE)
#ifdef HONE_RUNS_INL
#undef HONE_RUNS_INL
#else
#define HONE_RUNS_INL
#endif

#include <cstring>

#include "kernels/backends/cpu/simd/vector-inl.hpp"

HWY_BEFORE_NAMESPACE();
namespace hone::internal::cpu::HWY_NAMESPACE {

// In bytes.
constexpr Index kWidest = std::max<Index>(kLanes * sizeof(float), 16);
constexpr Index kLongestShortRun = 2048;

template <Index kBytes>
HWY_INLINE void copy_bytes(const void* from, void* to) {
  if constexpr (kBytes >= 32) {
    const hn::CappedTag<std::uint8_t, kBytes> d;
    hn::StoreU(hn::LoadU(d, static_cast<const std::uint8_t*>(from)), d,
               static_cast<std::uint8_t*>(to));
  } else {
    std::memcpy(to, from, kBytes);
  }
}

// Of at least kWidest bytes. The last move may overlap the one before.
HWY_INLINE void copy_wide_run(const void* source, void* target, Index bytes) {
  const auto* from = static_cast<const std::byte*>(source);
  auto* to = static_cast<std::byte*>(target);
  const auto move = [&](Index at) HWY_ATTR { copy_bytes<kWidest>(from + at, to + at); };
  for (; bytes > 4 * kWidest; bytes -= 4 * kWidest, from += 4 * kWidest, to += 4 * kWidest) {
    HONE_UNROLL
    for (Index i = 0; i < 4; ++i) move(i * kWidest);
  }
  HONE_UNROLL
  for (Index i = 0; i < 3; ++i) {
    if (bytes > (i + 1) * kWidest) move(i * kWidest);
  }
  move(bytes - kWidest);
}

}  // namespace hone::internal::cpu::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#endif
