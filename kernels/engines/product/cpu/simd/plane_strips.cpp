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
using Unsigned = hn::RebindToUnsigned<Floats>;
using Columns = hn::Vec<Unsigned>;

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

  // With `spills`, the floats after the first `count` are yet to be written.
  static HWY_INLINE void put(Vector value, float* to, Index /*apart*/, Index count,
                             [[maybe_unused]] bool spills) {
#if HWY_TARGET == HWY_AVX3
    hn::BlendedStore(value, hn::FirstN(Floats{}, count), Floats{}, to);
#else
    spills ? store(value, to) : store_first(value, to, count);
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
  static HWY_INLINE void put(Vector value, float* to, Index apart, Index count, bool /*spills*/) {
    const auto first = hn::FirstN(Half{}, count);
    hn::BlendedStore(hn::LowerHalf(value), first, Half{}, to);
    hn::BlendedStore(hn::UpperHalf(Half{}, value), first, Half{}, to + apart);
  }
};
#endif

// The columns `first + i * step`, where i is the lane and starts again after `period`.
HWY_INLINE Columns columns_from(Index first, Index step, Index period) {
  const Unsigned d;
  const Columns lanes = hn::Iota(d, 0) & hn::Set(d, period - 1);
  return (step == 2 ? lanes + lanes : lanes) + hn::Set(d, static_cast<std::uint32_t>(first));
}

HWY_INLINE Mask inside(Columns columns, Index width) {
  return hn::RebindMask(Floats{}, hn::Lt(columns, hn::Set(Unsigned{}, width)));
}

template <int kKernel, int kStride, bool kPaired>
struct Strip {
  using Access = Lanes<kPaired>;
  static constexpr int kSums = (kKernel + kStride - 1) / kStride;  // Output rows under way.
  // With a stride, two loads serve all of the kernel's columns on AVX-512, and elsewhere two.
  static constexpr bool kPicks = kStride == 2 && kIsa == Isa::avx512;
  static constexpr int kMasks = kStride == 1 || kPicks ? kKernel : kKernel + 1;

  HWY_INLINE explicit Strip(const PlaneStrips& s) {
    take_weights(s.weights);
    aim(s, -s.left);
  }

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

  // For the strip whose first tap is at `column`.
  HWY_INLINE void aim(const PlaneStrips& s, Index column) {
    start = kPicks ? std::max<Index>(column, 0) : column;
    HONE_UNROLL
    for (int i = 0; i < kMasks; ++i) {
      Columns columns = columns_from(column + i * s.dilation.width, kStride, Access::kWidth);
      if constexpr (kPicks) {
        const Columns second = (hn::Iota(Unsigned{}, 0) + hn::Iota(Unsigned{}, 0)) &
                               hn::Set(Unsigned{}, kPaired ? kLanes : 0);
        picks[i] = columns + second - hn::Set(Unsigned{}, start);
      } else if constexpr (kStride == 2) {
        columns = columns_from(column + i / 2 * 2 + i % 2 * kLanes, 1, kLanes);
      }
      masks[i] = inside(columns, s.input_width);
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
#if HWY_TARGET == HWY_AVX3
    if constexpr (kPicks) {
      Vector a = load(row);
      Vector b = load(row + (kPaired ? s.input_plane : kLanes));
      asm("" : "+v"(a.raw), "+v"(b.raw));  // Or GCC loads them again for each column.
      HONE_UNROLL
      for (int x = 0; x < kKernel; ++x) {
        add(x, Vector{_mm512_maskz_permutex2var_ps(masks[x].raw, a.raw, picks[x].raw, b.raw)});
      }
      return;
    }
#endif
    HONE_UNROLL
    for (int x = 0; x < kKernel; x += kStride) {
      if constexpr (kStride == 1) {
        add(x,
            hn::IfThenElseZero(masks[x], Access::get(row + x * s.dilation.width, s.input_plane)));
      } else {
        const Vector a = hn::IfThenElseZero(masks[x], load(row + x));
        const Vector b = hn::IfThenElseZero(masks[x + 1], load(row + x + kLanes));
        add(x, alternate<false>(a, b));
        if (x + 1 < kKernel) add(x + 1, alternate<true>(a, b));
      }
    }
  }

  // The output rows from `first` that are a dilation apart. Those up to `spill` are done in order.
  HWY_INLINE void slide(const PlaneStrips& s, const Clamp& clamp, const float* input, float* output,
                        const float* spill, Index first, Index count, const float*& ahead) const {
    constexpr Index kAdvance = kLanes * kStride * kStride;
    const Index gap = kStride == 1 ? s.dilation.height : 1;
    const auto has_row = [&](Index y) {
      return static_cast<std::size_t>(y) < static_cast<std::size_t>(s.input_rows);
    };
    Vector sums[kSums];
    HONE_UNROLL
    for (Vector& sum : sums) sum = bias;
    Index y = first - s.top;
    Index done = first - (kSums - 1) * gap;  // The row that this step finishes.
    const auto step = [&](bool is_inner) HWY_ATTR __attribute__((always_inline)) {
      if (is_inner || has_row(y)) {
        // Strips cross cache lines in an order that hardware can't foresee, so each step asks for a
        // little of what follows, in the order of memory.
        HONE_UNROLL
        for (Index i = 0; i < kAdvance; i += 16) __builtin_prefetch(ahead + i);
        ahead += kAdvance;
        add_row<0>(s, input + y * s.input_width, sums);
      }
      if (kStride == 2 && (is_inner || has_row(y + 1)))
        add_row<1>(s, input + (y + 1) * s.input_width, sums);
      if (is_inner || done >= 0) {
        const Vector sum = clamp(kStride == 1 ? sums[kSums - 1] : in_order(sums[kSums - 1]));
        float* to = output + done * s.width;
        Access::put(sum, to, s.output_plane, count, is_inner || spill - to >= kLanes);
      }
      HONE_UNROLL
      for (int i = kSums - 1; i > 0; --i) sums[i] = sums[i - 1];
      sums[0] = bias;
      y += kStride * gap;
      done += gap;
    };
    // Beside the nine products of a 3x3 kernel the tests of a step count, so inner rows skip them.
    const bool can_store =
        kIsa == Isa::avx512 || count == kLanes || spill - output >= s.rows * s.width + kLanes;
    const Index inner_end = std::min(s.input_rows - kStride + 1, y + (s.rows - done) * kStride);
    while (done < s.rows) {
      step(false);
      if (kKernel > 3 || !can_store || done < 0 || y < 0) continue;
      while (y < inner_end) step(true);  // NOLINT(bugprone-infinite-loop): it moves y
    }
  }

  Vector bias;
  Vector weights[kKernel][kKernel];
  Mask masks[kMasks];
  Columns picks[kPicks ? kKernel : 1];
  Index start = 0;  // The column that loads start from.
};

// The last strip overlaps the one before.
template <int kKernel, int kStride, bool kPaired>
HWY_NOINLINE void slide_planes(const PlaneStrips& given, const Epilogue& activation) {
  constexpr Index kPlanes = kPaired ? 2 : 1;
  constexpr Index kLeastAhead = 512;
  const PlaneStrips s = given;  // No store can then be thought to change it.
  const Clamp clamp(activation);
  const Index phases = std::min(s.dilation.height, s.rows);
  const float* const spill = s.output + (phases == 1 ? s.planes * s.rows * s.width : 0);
  const Index count =
      std::min(s.width, strip_width(kIsa, kKernel, kStride, s.input_width, kPaired));
  Strip<kKernel, kStride, kPaired> strip(s);
  for (Index plane = 0; plane < s.planes; plane += kPlanes) {
    const float* input = s.input + plane * s.input_plane;
    float* output = s.output + plane * s.output_plane;
    const float* ahead = input + std::max(kPlanes * s.input_rows * s.input_width, kLeastAhead);
    if (plane > 0) strip.take_weights(s.weights + plane * (kKernel * kKernel + 1));
    for (Index next = 0; next < s.width; next += count) {
      const Index x = std::min(next, s.width - count);
      if (s.width > count) strip.aim(s, x * kStride - s.left);
      for (Index phase = 0; phase < phases; ++phase) {
        strip.slide(s, clamp, input + strip.start, output + x, spill, phase, count, ahead);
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
