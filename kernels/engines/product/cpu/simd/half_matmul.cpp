#include "kernels/engines/product/cpu/simd/half_matmul.hpp"

#include "kernels/backends/cpu/simd/targets.hpp"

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

template <int kLane, int kRows, int kVectors>
HWY_INLINE void add_half_lane(float16x8_t (&sums)[kRows][kVectors], const float16x8_t (&a)[kRows],
                              const std::uint16_t* b) {
  HONE_UNROLL
  for (int v = 0; v < kVectors; ++v) {
    const uint16x8_t column = vld1q_u16(b + 8 * (kLane * kVectors + v));
    HONE_UNROLL
    for (int r = 0; r < kRows; ++r) {
      float16x8_t sum = sums[r][v];
      asm(HONE_ARM_EXTENSIONS "fmla %0.8h, %1.8h, %2.h[%3]"
          : "+w"(sum)
          : "w"(column), "x"(a[r]), "i"(kLane));
      sums[r][v] = sum;
    }
  }
}

// Adds the steps of depth from `k` up to `end`.
template <int kRows, int kVectors>
HWY_INLINE void add_half_steps(float16x8_t (&sums)[kRows][kVectors], const float* const (&a)[kRows],
                               Index k, Index end, const std::uint16_t* b) {
  float16x8_t rows[kRows];
  for (const Index whole = end - (end - k) % 8; k != whole; k += 8, b += 64 * kVectors) {
    HONE_UNROLL
    for (int r = 0; r < kRows; ++r) {
      rows[r] = vcvt_high_f16_f32(vcvt_f16_f32(vld1q_f32(a[r] + k)), vld1q_f32(a[r] + k + 4));
    }
    [&]<int... kLane>(std::integer_sequence<int, kLane...>) __attribute__((always_inline)) {
      (add_half_lane<kLane>(sums, rows, b), ...);
    }(std::make_integer_sequence<int, 8>{});
  }
  for (; k < end; ++k, b += 8 * kVectors) {
    HONE_UNROLL
    for (int r = 0; r < kRows; ++r) {
      const float16x4_t element = vcvt_f16_f32(vld1q_dup_f32(a[r] + k));
      rows[r] = vcombine_f16(element, element);
    }
    add_half_lane<0>(sums, rows, b);
  }
}

template <int kRows, int kVectors>
HWY_NOINLINE void multiply_half_tile(const Product& p, const HalfPanel& panel, Index row) {
  constexpr Index kWidth = Index{8} * kVectors;
  float totals[kRows][kWidth] = {};
  const float* a[kRows];
  HONE_UNROLL
  for (int r = 0; r < kRows; ++r) a[r] = p.a + p.a_rows[row + r];
  const Segment* segment = p.segments.data();
  for (Index done = 0; segment != p.segments.data() + p.segments.size();) {
    float16x8_t sums[kRows][kVectors] = {};
    for (Index room = kHalfLegTerms;
         room > 0 && segment != p.segments.data() + p.segments.size();) {
      const Index count = std::min(room, segment->length - done);
      add_half_steps(sums, a, segment->a + done, segment->a + done + count,
                     panel.b + (segment->b + done) * kWidth);
      room -= count;
      done += count;
      if (done < segment->length) continue;
      done = 0;
      ++segment;
    }
    HONE_UNROLL
    for (int r = 0; r < kRows; ++r) {
      HONE_UNROLL
      for (int v = 0; v < kVectors; ++v) {
        float* const total = &totals[r][8 * v];
        vst1q_f32(total, vld1q_f32(total) + vcvt_f32_f16(vget_low_f16(sums[r][v])));
        vst1q_f32(total + 4, vld1q_f32(total + 4) + vcvt_high_f32_f16(sums[r][v]));
      }
    }
  }
  const bool accumulates = p.start == Product::Start::accumulate;
  float* starts[kRows];
  for (int r = 0; r < kRows; ++r) {
    for (Index i = 0; i < kWidth; i += kLanes) {
      const Vector bias = accumulates ? splat(0) : load(p.bias + i);
      store(hn::MulAdd(load(&totals[r][i]), load(panel.scales + i), bias), &totals[r][i]);
    }
    starts[r] = p.c + p.c_rows[row + r];
    clamp_row(totals[r], starts[r], p.columns, p.activation, accumulates);
  }
  if (!p.activation.is_clamp()) activate_runs(starts, starts, kRows, p.columns, p.activation);
}

template <int kVectors = kHalfTileColumns / 8>
void multiply_half_rows(const Product& p, const HalfPanel& panel) {
  if constexpr (kVectors > 1) {
    if (p.b_stride < Index{8} * kVectors) return multiply_half_rows<kVectors - 1>(p, panel);
  }
  Index row = 0;
  for (; row + kHalfTileRows <= p.rows; row += kHalfTileRows) {
    multiply_half_tile<kHalfTileRows, kVectors>(p, panel, row);
  }
  for (; row + 2 <= p.rows; row += 2) multiply_half_tile<2, kVectors>(p, panel, row);
  if (row < p.rows) multiply_half_tile<1, kVectors>(p, panel, row);
}

}  // namespace
#endif

}  // namespace hone::internal::cpu::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#if HWY_ONCE
namespace hone::internal::cpu {

WidenPanel widen_panel_for(Isa isa) { return HONE_FOR_ISA(isa, widen_panel); }

void multiply_in_halves([[maybe_unused]] const Product& product,
                        [[maybe_unused]] const HalfPanel& panel) {
#if defined(__aarch64__)
  HWY_STATIC_DISPATCH(multiply_half_rows)(product, panel);
#endif
}

}  // namespace hone::internal::cpu
#endif
