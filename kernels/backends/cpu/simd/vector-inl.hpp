// What the SIMD kernels share, once for each instruction set.
#if defined(HONE_VECTOR_INL) == defined(HWY_TARGET_TOGGLE)
#ifdef HONE_VECTOR_INL
#undef HONE_VECTOR_INL
#else
#define HONE_VECTOR_INL
#endif

#include <hwy/highway.h>

#include <algorithm>
#include <limits>

#include "kernels/backends/cpu/topology.hpp"
#include "kernels/core/activation.hpp"

HWY_BEFORE_NAMESPACE();
namespace hone::internal::cpu::HWY_NAMESPACE {

namespace hn = hwy::HWY_NAMESPACE;

using Floats = hn::ScalableTag<float>;
using Vector = hn::Vec<Floats>;
constexpr Index kLanes = hn::MaxLanes(Floats{});
constexpr Isa kIsa = kLanes == 16
                         ? Isa::avx512
                         : (kLanes == 8 ? Isa::avx2 : (kLanes == 4 ? Isa::neon : Isa::scalar));

HWY_INLINE Vector splat(float value) { return hn::Set(Floats{}, value); }
HWY_INLINE Vector load(const float* from) { return hn::LoadU(Floats{}, from); }
HWY_INLINE void store(Vector value, float* to) { hn::StoreU(value, Floats{}, to); }

// Four vectors that follow each other, which NEON moves in one instruction.
template <typename Lanes>
HWY_INLINE void load_four(const void* from, Lanes (&vectors)[4]) {
#if HWY_TARGET == HWY_NEON
  const uint8x16x4_t four = vld1q_u8_x4(static_cast<const std::uint8_t*>(from));
  HONE_UNROLL
  for (int v = 0; v < 4; ++v) vectors[v].raw = (decltype(Lanes::raw))four.val[v];
#else
  HONE_UNROLL
  for (int v = 0; v < 4; ++v) {
    __builtin_memcpy(&vectors[v].raw, static_cast<const char*>(from) + v * sizeof(Lanes),
                     sizeof(Lanes));
  }
#endif
}

// The same for vectors that are then added to, which GCC would copy out of that instruction's.
// Like load_and_step(), it is for memory that the calling function doesn't write.
template <typename Lanes, int kCount>
HWY_INLINE void load_sums(const void* from, Lanes (&sums)[kCount]) {
  HONE_UNROLL
  for (int v = 0; v < kCount; ++v) {
    const char* const own = static_cast<const char*>(from) + v * sizeof(Lanes);
    decltype(Lanes::raw) first;
#if HWY_TARGET == HWY_NEON
    if (v % 2 == 0 && v + 1 < kCount) {
      decltype(Lanes::raw) second;
      asm volatile("ldp %q0, %q1, [%2, %3]" : "=w"(first), "=w"(second) : "r"(from), "i"(16 * v));
      sums[v] = Lanes(first);
      sums[v + 1] = Lanes(second);
    }
    if (v < kCount / 2 * 2) continue;
#endif
    __builtin_memcpy(&first, own, sizeof(first));
    sums[v].raw = first;
  }
}

// Moves `from` on by `step` floats, which costs NEON nothing.
HWY_INLINE Vector load_and_step(const float*& from, Index step) {
#if HWY_TARGET == HWY_NEON
  float32x4_t raw;
  asm volatile("ld1 {%0.4s}, [%1], %2" : "=w"(raw), "+r"(from) : "r"(4 * step));
  return Vector(raw);
#else
  Vector value = load(from);
#if HWY_TARGET != HWY_SCALAR
  asm("" : "+v"(value.raw), "+r"(from));  // Else GCC loads it again for each use.
#endif
  from += step;
  return value;
#endif
}

// These two touch only the first `count` floats.
HWY_INLINE Vector load_first(const float* from, Index count) {
  if (count >= kLanes) return load(from);
#if HWY_TARGET <= HWY_AVX2 && HWY_ARCH_X86
  return hn::MaskedLoad(hn::FirstN(Floats{}, count), Floats{}, from);
#else
  float lanes[kLanes] = {};
  for (Index i = 0; i < count; ++i) lanes[i] = from[i];
  return load(lanes);
#endif
}

HWY_INLINE void store_first(Vector value, float* to, Index count) {
  if (count >= kLanes) return store(value, to);
#if HWY_TARGET == HWY_AVX3
  hn::BlendedStore(value, hn::FirstN(Floats{}, count), Floats{}, to);
#else
  // AVX2's masked store takes tens of cycles on AMD cores.
  float lanes[kLanes];
  store(value, lanes);
  Index done = 0;
  HONE_UNROLL
  for (Index part = kLanes / 2; part > 0; part /= 2) {
    if ((count & part) == 0) continue;
    __builtin_memcpy(to + done, lanes + done, part * sizeof(float));
    done += part;
  }
#endif
}

constexpr float kInfinity = std::numeric_limits<float>::infinity();

// In these two a NaN in x stays one. The bound is not one.
HWY_INLINE Vector at_least(Vector x, Vector bound) {
#if HWY_TARGET == HWY_SCALAR
  return splat(std::max(x.raw, bound.raw));
#elif HWY_TARGET == HWY_NEON
  return Vector(vmaxq_f32(x.raw, bound.raw));
#else
  return hn::Max(bound, x);
#endif
}

HWY_INLINE Vector at_most(Vector x, Vector bound) {
#if HWY_TARGET == HWY_SCALAR
  return splat(std::min(x.raw, bound.raw));
#elif HWY_TARGET == HWY_NEON
  return Vector(vminq_f32(x.raw, bound.raw));
#else
  return hn::Min(bound, x);
#endif
}

// In these two a NaN on either side wins.
HWY_INLINE Vector maximum(Vector a, Vector b) {
  return kIsa == Isa::neon ? at_least(a, b) : hn::IfThenElse(hn::Eq(b, b), at_least(a, b), b);
}

HWY_INLINE Vector minimum(Vector a, Vector b) {
  return kIsa == Isa::neon ? at_most(a, b) : hn::IfThenElse(hn::Eq(b, b), at_most(a, b), b);
}

// The activations that are cheap enough to apply to a tile in its registers. For any other it
// changes nothing.
struct Clamp {
  HWY_INLINE explicit Clamp(const Epilogue& activation)
      : Clamp(activation.has_residual() ? -kInfinity : activation.low,
              activation.has_residual() ? kInfinity : activation.high) {}
  HWY_INLINE Clamp(float least, float most) : low(splat(least)), high(splat(most)) {}

  HWY_INLINE Vector operator()(Vector value) const { return at_most(at_least(value, low), high); }

  Vector low;
  Vector high;
};

// The constant term comes first.
template <typename... Terms>
HWY_INLINE Vector polynomial(Vector x, float first, Terms... rest) {
  if constexpr (sizeof...(rest) == 0) {
    return splat(first);
  } else {
    return hn::MulAdd(polynomial(x, rest...), x, splat(first));
  }
}

// e^x as 2^(n-1) * 2e^r with |r| <= ln(2)/2, where the fit is good to 1e-7. It is zero below -87,
// and overflows where it should.
HWY_INLINE Vector exponential(Vector x) {
  x = at_most(at_least(x, splat(-87.3F)), splat(89));
  const Vector magic = splat(12583038.0F);  // 1.5 * 2^23 + 126: the sum's low bits are n + 126.
  const Vector biased = hn::MulAdd(x, splat(1.44269504F), magic);
  const Vector n = hn::Sub(biased, magic);
  const Vector r = hn::MulAdd(n, splat(2.12194440e-4F), hn::MulAdd(n, splat(-0.693359375F), x));
  const auto power = hn::ShiftLeft<23>(hn::BitCast(hn::RebindToUnsigned<Floats>{}, biased));
  return polynomial(r, 2, 1.99999941F, 0.99998298F, 0.33335274F, 0.08379619F, 0.01658075F) *
         hn::BitCast(Floats{}, power);
}

// 2^t, to 1e-7. It is cheaper than `exponential`, whose argument needs no rounded factor.
HWY_INLINE Vector power_of_two(Vector t) {
#if HWY_TARGET == HWY_AVX3
  const Vector fraction{_mm512_reduce_ps(t.raw, _MM_FROUND_TO_NEG_INF | _MM_FROUND_NO_EXC)};
  const Vector rest = polynomial(fraction, 1, 0.693151295F, 0.240164444F, 0.0557999164F,
                                 0.00901702791F, 0.00186713121F);
  return Vector{_mm512_maskz_scalef_ps(0xffff, rest.raw, t.raw)};
#else
  t = at_most(at_least(t, splat(-126)), splat(129));
  const Vector magic = splat(12583038.0F);
  const Vector biased = hn::Add(t, magic);
  const auto power = hn::ShiftLeft<23>(hn::BitCast(hn::RebindToUnsigned<Floats>{}, biased));
  return polynomial(hn::Sub(t, hn::Sub(biased, magic)), 2, 1.38629395F, 0.480444837F, 0.11101468F,
                    0.0193431018F, 0.00265296473F) *
         hn::BitCast(Floats{}, power);
#endif
}

}  // namespace hone::internal::cpu::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#endif
