#include "kernels/engines/product/cpu/simd/plane_strips.hpp"

#include "kernels/backends/cpu/simd/targets.hpp"

#undef HWY_TARGET_INCLUDE
#define HWY_TARGET_INCLUDE "kernels/engines/product/cpu/simd/plane_strips.cpp"
#include <hwy/foreach_target.h>

#include "kernels/engines/pointwise/cpu/simd/epilogue-inl.hpp"

HWY_BEFORE_NAMESPACE();
namespace hone::internal::cpu::HWY_NAMESPACE {
namespace {

using Mask = hn::Mask<Floats>;

// The even or the odd elements of a and then b. On AVX2 no shuffle crosses the halves, which leaves
// the lanes in an order that in_order() mends once for each output.
template <bool kOdd>
HWY_INLINE Vector alternate(Vector a, Vector b) {
#if HWY_TARGET == HWY_SCALAR
  return kOdd ? b : a;
#elif HWY_TARGET == HWY_AVX2
  return Vector{_mm256_shuffle_ps(a.raw, b.raw, kOdd ? 0xdd : 0x88)};
#else
  return kOdd ? hn::ConcatOdd(Floats{}, b, a) : hn::ConcatEven(Floats{}, b, a);
#endif
}

HWY_INLINE Vector in_order(Vector alternated) {
#if HWY_TARGET == HWY_AVX2
  return Vector{_mm256_castpd_ps(_mm256_permute4x64_pd(_mm256_castps_pd(alternated.raw), 0xd8))};
#else
  return alternated;
#endif
}

// How a vector lies in memory: along one plane, or with its second half `apart` from its first.
template <bool kPaired>
struct Lanes {
  static constexpr Index kWidth = kLanes;

  static HWY_INLINE Vector repeat(const float* from, Index /*apart*/) { return splat(*from); }
  static HWY_INLINE Vector get(const float* from, Index /*apart*/) { return load(from); }

  // Up to `spill`, the floats after the first `count` are yet to be written.
  static HWY_INLINE void put(Vector value, float* to, Index /*apart*/, Index count,
                             [[maybe_unused]] const float* spill) {
#if HWY_TARGET == HWY_AVX3
    hn::BlendedStore(value, hn::FirstN(Floats{}, count), Floats{}, to);
#else
    spill - to >= kLanes ? store(value, to) : store_first(value, to, count);
#endif
  }
};

#if HWY_TARGET == HWY_AVX3
template <>
struct Lanes<true> {
  static constexpr Index kWidth = kLanes / 2;
  using Half = hn::Half<Floats>;

  static HWY_INLINE Vector repeat(const float* from, Index apart) {
    return hn::IfThenElse(hn::FirstN(Floats{}, kWidth), splat(*from), splat(from[apart]));
  }
  static HWY_INLINE Vector get(const float* from, Index apart) {
    return hn::Combine(Floats{}, hn::LoadU(Half{}, from + apart), hn::LoadU(Half{}, from));
  }
  static HWY_INLINE void put(Vector value, float* to, Index apart, Index count,
                             const float* /*spill*/) {
    const auto first = hn::FirstN(Half{}, count);
    hn::BlendedStore(hn::LowerHalf(value), first, Half{}, to);
    hn::BlendedStore(hn::UpperHalf(Half{}, value), first, Half{}, to + apart);
  }
};
#endif

// The lanes that lie in a row, of a vector from column `first`. They start again after `period`.
HWY_INLINE Mask inside(Index first, Index width, Index period) {
  const hn::RebindToUnsigned<Floats> d;
  const auto set = [&](Index value) HWY_ATTR { return hn::Set(d, static_cast<uint32_t>(value)); };
  return hn::RebindMask(Floats{},
                        hn::Lt((hn::Iota(d, 0) & set(period - 1)) + set(first), set(width)));
}

// Strips cross cache lines in an order that hardware can't foresee. So each step asks for a little
// of what follows, in the order of memory.
struct Lookahead {
  const float* input;
  const float* output;

  template <int kStride>
  HWY_INLINE void step() {
    HONE_UNROLL
    for (Index i = 0; i < kStride * kStride * kLanes; i += 16) __builtin_prefetch(input + i);
    __builtin_prefetch(output, 1);
    input += Index{kStride} * kStride * kLanes;
    output += kLanes;
  }
};

template <int kKernel, int kStride, bool kPaired>
struct Strip {
  using Access = Lanes<kPaired>;
  static constexpr int kSums = (kKernel + kStride - 1) / kStride;  // Output rows under way.
  static constexpr int kLoads = kStride == 1 ? kKernel : kKernel + 1;

  HWY_INLINE void take_weights(const float* from) {
    constexpr Index kApart = kKernel * kKernel + 1;
    bias = Access::repeat(from, kApart);
    HONE_UNROLL
    for (int y = 0; y < kKernel; ++y) {
      HONE_UNROLL
      for (int x = 0; x < kKernel; ++x) {
        weights[y][x] = Access::repeat(from + 1 + y * kKernel + x, kApart);
      }
    }
  }

  // With a stride, two loads serve two columns of the kernel.
  HWY_INLINE void take_masks(const PlaneStrips& s, Index column) {
    HONE_UNROLL
    for (int i = 0; i < kLoads; ++i) {
      masks[i] = kStride == 1 ? inside(column + i * s.dilation.width, s.input_width, Access::kWidth)
                              : inside(column + i / 2 * 2 + (kPaired ? 0 : i % 2 * kLanes),
                                       s.input_width, kLanes);
    }
  }

  // sums[i] is of the output row for which this is the kernel's row `kPhase + i * kStride`.
  template <int kPhase>
  HWY_INLINE void add_row(const PlaneStrips& s, const float* row, Vector* sums) const {
    const auto add = [&](int x, Vector value) HWY_ATTR __attribute__((always_inline)) {
      HONE_UNROLL
      for (int y = kPhase; y < kKernel; y += kStride) {
        sums[y / kStride] = hn::MulAdd(weights[y][x], value, sums[y / kStride]);
      }
    };
    HONE_UNROLL
    for (int x = 0; x < kKernel; x += kStride) {
      if constexpr (kStride == 1) {
        add(x,
            hn::IfThenElseZero(masks[x], Access::get(row + x * s.dilation.width, s.input_plane)));
      } else {
        const Vector a = hn::IfThenElseZero(masks[x], load(row + x));
        const Vector b =
            hn::IfThenElseZero(masks[x + 1], load(row + x + (kPaired ? s.input_plane : kLanes)));
        add(x, alternate<false>(a, b));
        if (x + 1 < kKernel) add(x + 1, alternate<true>(a, b));
      }
    }
  }

  // The output rows from `first` that are a dilation apart.
  HWY_INLINE void slide(const PlaneStrips& s, const Clamp& clamp, const float* input, float* output,
                        const float* spill, Index first, Lookahead& ahead) const {
    const Index gap = kStride == 1 ? s.dilation.height : 1;
    const auto has_row = [&](Index y) { return static_cast<size_t>(y) < size_t(s.input_rows); };
    Vector sums[kSums];
    HONE_UNROLL
    for (Vector& sum : sums) sum = bias;
    for (Index y = first - s.top, done = first - (kSums - 1) * gap; done < s.rows;
         y += kStride * gap, done += gap) {
      if (has_row(y)) {
        ahead.step<kStride>();
        add_row<0>(s, input + y * s.input_width, sums);
      }
      if (kStride == 2 && has_row(y + 1)) add_row<1>(s, input + (y + 1) * s.input_width, sums);
      if (done >= 0) {
        const Vector sum = kStride == 1 ? sums[kSums - 1] : in_order(sums[kSums - 1]);
        Access::put(clamp(sum), output + done * s.width, s.output_plane,
                    std::min(s.width, Access::kWidth), spill);
      }
      HONE_UNROLL
      for (int i = kSums - 1; i > 0; --i) sums[i] = sums[i - 1];
      sums[0] = bias;
    }
  }

  Vector bias;
  Vector weights[kKernel][kKernel];
  Mask masks[kLoads]{};
};

// The last strip overlaps the one before.
template <int kKernel, int kStride, bool kPaired>
HWY_NOINLINE void slide_planes(const PlaneStrips& given, const Epilogue& activation) {
  constexpr Index kWidth = Lanes<kPaired>::kWidth;
  constexpr Index kPlanes = kPaired ? 2 : 1;
  constexpr Index kLeastAhead = 512;
  const PlaneStrips s = given;  // No store can then be thought to change it.
  const Clamp clamp(activation);
  const Index phases = std::min(s.dilation.height, s.rows);
  const float* const spill = s.output + (phases == 1 ? s.planes * s.rows * s.width : 0);
  Strip<kKernel, kStride, kPaired> strip;
  for (Index plane = 0; plane < s.planes; plane += kPlanes) {
    const float* input = s.input + plane * s.input_plane;
    float* output = s.output + plane * s.output_plane;
    Lookahead ahead{input + std::max(kPlanes * s.input_rows * s.input_width, kLeastAhead),
                    output + std::max(kPlanes * s.rows * s.width, kLeastAhead)};
    strip.take_weights(s.weights + plane * (kKernel * kKernel + 1));
    for (Index next = 0; next < s.width; next += kWidth) {
      const Index x = std::max<Index>(std::min(next, s.width - kWidth), 0);
      const Index column = x * kStride - s.left;
      if (plane == 0 || s.width > kWidth) strip.take_masks(s, column);
      for (Index phase = 0; phase < phases; ++phase) {
        strip.slide(s, clamp, input + column, output + x, spill, phase, ahead);
      }
    }
  }
}

template <int kKernel>
void slide_kernel(const PlaneStrips& s, const Epilogue& activation) {
  constexpr bool kCanPair = kIsa == Isa::avx512;
  if (s.is_paired) {
    (s.stride == 1 ? slide_planes<kKernel, 1, kCanPair>
                   : slide_planes<kKernel, 2, kCanPair>)(s, activation);
  } else {
    (s.stride == 1 ? slide_planes<kKernel, 1, false> : slide_planes<kKernel, 2, false>)(s,
                                                                                        activation);
  }
}

}  // namespace

void slide_strips(const PlaneStrips& s, const Epilogue& activation) {
  (s.kernel == 3 ? slide_kernel<3> : (s.kernel == 5 ? slide_kernel<5> : slide_kernel<7>))(
      s, activation);
  if (!activation.is_clamp()) activate(s.output, s.output, s.planes * s.rows * s.width, activation);
}

}  // namespace hone::internal::cpu::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#if HWY_ONCE
namespace hone::internal::cpu {

SlideStrips slide_strips_for(Isa isa) { return HONE_FOR_ISA(isa, slide_strips); }

}  // namespace hone::internal::cpu
#endif
