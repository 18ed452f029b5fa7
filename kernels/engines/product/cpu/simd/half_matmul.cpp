#include "kernels/engines/product/cpu/simd/half_matmul.hpp"

#include "kernels/backends/cpu/simd/targets.hpp"

#if defined(__aarch64__)
#include "kernels/engines/product/cpu/simd/neon_turns.hpp"
#endif

#undef HWY_TARGET_INCLUDE
#define HWY_TARGET_INCLUDE "kernels/engines/product/cpu/simd/half_matmul.cpp"
#include <hwy/foreach_target.h>

#include "kernels/engines/pointwise/cpu/simd/epilogue-inl.hpp"

HWY_BEFORE_NAMESPACE();
namespace hone::internal::cpu::HWY_NAMESPACE {

void widen_panel(const Product& product, const HalfPanel& panel, float* to) {
  const Index width = product.b_stride;
  const float* const scales = panel.scales;
  for (const Segment& segment : product.segments) {
    const std::uint16_t* from = panel.b + segment.b * width;
    for (Index row = 0; row < segment.length; ++row, from += width, to += width) {
      for (Index i = 0; i < width; i += kLanes) {
#if HWY_TARGET == HWY_SCALAR
        const Vector weights = splat(from_half(from[i]));
#else
        const hn::Rebind<hwy::float16_t, Floats> tag;
        const Vector weights = hn::PromoteTo(
            Floats{}, hn::LoadU(tag, reinterpret_cast<const hwy::float16_t*>(from + i)));
#endif
        store(weights * load(scales + i), to + i);
      }
    }
  }
}

#if HWY_TARGET == HWY_NEON
namespace {

constexpr int kPassVectors = 4;

// The terms that are added in f16. They are rounded once, for every pass over a panel's columns.
template <int kRows>
struct Leg {
  struct Stretch {
    const std::uint16_t* b;
    Index count;
  };

  void append(const Product& p, Index row, Index first, Stretch stretch) {
    for (int r = 0; r < kRows; ++r) {
      const float* const from = p.a + p.a_rows[row + r] + first;
      float16_t* const to = a[r] + terms;
      Index k = 0;
      for (; k + 4 <= stretch.count; k += 4) vst1_f16(to + k, vcvt_f16_f32(vld1q_f32(from + k)));
      for (; k < stretch.count; ++k) to[k] = static_cast<float16_t>(from[k]);
    }
    terms += stretch.count;
    stretches[size++] = stretch;
  }

  float16_t a[kRows][kHalfLegTerms];
  Stretch stretches[kHalfLegTerms];
  Index size = 0;
  Index terms = 0;
  bool in_order = false;
};

struct HalfSums {
  float16x8_t raw;
};

// One pass: up to kVectors vectors of a panel's `width` columns, from `column`.
template <int kRows, int kVectors = kPassVectors>
HWY_NOINLINE void add_half_leg(const Leg<kRows>& leg, Index column, Index width,
                               float (&totals)[kRows][kHalfTileColumns]) {
  if constexpr (kVectors > 1) {
    if (width - column < Index{8} * kVectors)
      return add_half_leg<kRows, kVectors - 1>(leg, column, width, totals);
  }
  constexpr auto kKind = neon::Multiplication::f16;
  neon::begin_turns();
  HalfSums sums[kRows][kVectors] = {};
  const float16_t* a[kRows];
  HONE_UNROLL
  for (int r = 0; r < kRows; ++r) a[r] = leg.a[r];
  for (Index k = 0; const auto& stretch : std::span(leg.stretches, leg.size)) {
    const std::uint16_t* b = stretch.b + column;
    const Index end = k + stretch.count;
    if (const Index whole = end - stretch.count % 8; k != whole) {
      b = static_cast<const std::uint16_t*>(
          neon::add_turns<kKind>(sums, a, 2 * k, 2 * whole, b, 2 * width, leg.in_order, [] {}));
      k = whole;
    }
    for (; k < end; ++k, b += width) {
      HONE_UNROLL
      for (int r = 0; r < kRows; ++r) {
        const uint8x16_t element = vreinterpretq_u8_f16(vld1q_dup_f16(a[r] + k));
        HONE_UNROLL
        for (int v = 0; v < kVectors; ++v) {
          neon::multiply<kKind, 0>(sums[r][v], vreinterpretq_u8_u16(vld1q_u16(b + 8 * v)), element);
        }
      }
    }
  }
  HONE_UNROLL
  for (int r = 0; r < kRows; ++r) {
    HONE_UNROLL
    for (int v = 0; v < kVectors; ++v) {
      float* const total = &totals[r][column + 8 * v];
      vst1q_f32(total, vld1q_f32(total) + vcvt_f32_f16(vget_low_f16(sums[r][v].raw)));
      vst1q_f32(total + 4, vld1q_f32(total + 4) + vcvt_high_f32_f16(sums[r][v].raw));
    }
  }
}

template <int kRows>
void multiply_half_tile(const Product& p, const HalfPanel& panel, Index row, bool in_order) {
  const Index width = p.b_stride;
  float totals[kRows][kHalfTileColumns] = {};
  Leg<kRows> leg;
  leg.in_order = in_order;
  const auto finish_leg = [&] {
    for (Index column = 0; column < width && leg.size > 0; column += Index{8} * kPassVectors)
      add_half_leg(leg, column, width, totals);
    leg.size = leg.terms = 0;
  };
  for (const Segment& segment : p.segments) {
    for (Index done = 0, count = 0; done < segment.length; done += count) {
      count = std::min(kHalfLegTerms - leg.terms, segment.length - done);
      leg.append(p, row, segment.a + done, {panel.b + (segment.b + done) * width, count});
      if (leg.terms == kHalfLegTerms) finish_leg();
    }
  }
  finish_leg();

  const bool accumulates = p.start == Product::Start::accumulate;
  float* starts[kRows];
  for (int r = 0; r < kRows; ++r) {
    for (Index i = 0; i < width; i += kLanes) {
      const Vector bias = accumulates ? splat(0) : load(p.bias + i);
      store(hn::MulAdd(load(&totals[r][i]), load(panel.scales + i), bias), &totals[r][i]);
    }
    starts[r] = p.c + p.c_rows[row + r];
    clamp_row(totals[r], starts[r], p.columns, p.activation, accumulates);
  }
  if (!p.activation.is_clamp()) activate_runs(starts, starts, kRows, p.columns, p.activation);
}

void multiply_half_rows(const Product& p, const HalfPanel& panel, bool in_order) {
  Index row = 0;
  for (; row + kHalfTileRows <= p.rows; row += kHalfTileRows) {
    multiply_half_tile<kHalfTileRows>(p, panel, row, in_order);
  }
  for (; row + 2 <= p.rows; row += 2) multiply_half_tile<2>(p, panel, row, in_order);
  if (row < p.rows) multiply_half_tile<1>(p, panel, row, in_order);
}

}  // namespace
#endif

}  // namespace hone::internal::cpu::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#if HWY_ONCE
namespace hone::internal::cpu {

WidenPanel widen_panel_for(Isa isa) { return HONE_FOR_ISA(isa, widen_panel); }

void multiply_in_halves([[maybe_unused]] const Product& product,
                        [[maybe_unused]] const HalfPanel& panel, [[maybe_unused]] bool in_order) {
#if defined(__aarch64__)
  HWY_STATIC_DISPATCH(multiply_half_rows)(product, panel, in_order);
#endif
}

}  // namespace hone::internal::cpu
#endif
