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

// none, relu and relu6, which are cheap enough to apply to a tile in its registers.
struct Clamp {
  static bool covers(const Activation& activation) {
    return activation.kind <= Activation::Kind::relu6;
  }

  HWY_INLINE explicit Clamp(const Activation& activation)
      : low(splat(activation.kind == Activation::Kind::none ? -kInfinity : 0)),
        high(splat(activation.kind == Activation::Kind::relu6 ? 6 : kInfinity)) {}

  // In this order, a NaN stays one.
  HWY_INLINE Vector operator()(Vector value) const {
#if HWY_TARGET == HWY_SCALAR
    return splat(std::min(std::max(value.raw, low.raw), high.raw));
#elif HWY_TARGET == HWY_NEON
    return Vector(vminq_f32(vmaxq_f32(value.raw, low.raw), high.raw));
#else
    return hn::Min(high, hn::Max(low, value));
#endif
  }

  static constexpr float kInfinity = std::numeric_limits<float>::infinity();
  Vector low;
  Vector high;
};

// e^x as 2^n * e^r with |r| <= ln(2)/2, where six terms of the series are good to 2e-7.
HWY_INLINE Vector exponential(Vector x) {
  x = hn::IfThenElse(hn::Lt(x, splat(-87)), splat(-87), x);
  x = hn::IfThenElse(hn::Gt(x, splat(87)), splat(87), x);
  const Vector magic = splat(12583039.0F);  // 1.5 * 2^23 + 127: the sum's low bits are n + 127.
  const Vector biased = hn::MulAdd(x, splat(1.44269504F), magic);
  const Vector n = hn::Sub(biased, magic);
  const Vector r = hn::MulAdd(n, splat(2.12194440e-4F), hn::MulAdd(n, splat(-0.693359375F), x));
  Vector series = splat(1.0F / 720);
  HONE_UNROLL
  for (const float term : {1.0F / 120, 1.0F / 24, 1.0F / 6, 0.5F, 1.0F, 1.0F}) {
    series = hn::MulAdd(series, r, splat(term));
  }
  const auto power = hn::ShiftLeft<23>(hn::BitCast(hn::RebindToUnsigned<Floats>{}, biased));
  return hn::Mul(series, hn::BitCast(Floats{}, power));
}

HWY_INLINE Vector activate(Vector x, const Activation& activation) {
  switch (activation.kind) {
    case Activation::Kind::leaky_relu:
      return hn::IfThenElse(hn::Lt(x, splat(0)), hn::Mul(x, splat(activation.slope)), x);
    case Activation::Kind::sigmoid:
      return hn::Div(splat(1), hn::Add(splat(1), exponential(hn::Neg(x))));
    case Activation::Kind::hardswish:
      return hn::Mul(
          x, hn::Min(splat(1), hn::Max(splat(0), hn::MulAdd(x, splat(1.0F / 6), splat(0.5F)))));
    default:
      return Clamp(activation)(x);
  }
}

// The way out for a tile at an edge, or with an activation that Clamp doesn't cover. `from` has
// whole vectors.
HWY_MAYBE_UNUSED HWY_NOINLINE static void finish_row(const float* from, float* to, Index count,
                                                     const Activation& activation,
                                                     bool accumulate = false) {
  for (Index i = 0; i < count; i += kLanes) {
    Vector value = load(from + i);
    if (accumulate) value = hn::Add(value, load_first(to + i, count - i));
    store_first(activate(value, activation), to + i, count - i);
  }
}

}  // namespace hone::internal::cpu::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#endif
