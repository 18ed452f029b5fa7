#include "kernels/engines/product/cpu/simd/dots.hpp"

#include "kernels/backends/cpu/simd/targets.hpp"

#undef HWY_TARGET_INCLUDE
#define HWY_TARGET_INCLUDE "kernels/engines/product/cpu/simd/dots.cpp"
#include <hwy/foreach_target.h>

#include "kernels/engines/pointwise/cpu/simd/epilogue-inl.hpp"

HWY_BEFORE_NAMESPACE();
namespace hone::internal::cpu::HWY_NAMESPACE {

namespace {

#if HWY_TARGET == HWY_SCALAR
template <int kVectors>
HWY_INLINE Vector totals(const Vector* sums) {
  return sums[0];
}
#else

// In each 16 bytes: a0 + a2, b0 + b2, a1 + a3, b1 + b3.
HWY_INLINE Vector fold(Vector a, Vector b) {
  return hn::InterleaveLower(Floats{}, a, b) + hn::InterleaveUpper(Floats{}, a, b);
}

// In each 16 bytes, lane v has the total of sums[v].
template <int kVectors>
HWY_INLINE Vector totals(const Vector* sums) {
  if constexpr (kVectors <= 2) {
    const Vector halves = fold(sums[0], sums[kVectors - 1]);
    return halves + hn::Shuffle1032(halves);
  } else {
    return fold(fold(sums[0], sums[2]), fold(sums[1], sums[kVectors - 1]));
  }
}

#endif

// The panel of `count` columns from `column`. In a last tile, the last row stands in for those that
// are missing.
template <int kRows, int kVectors, int kStep>
HWY_NOINLINE void dot_tiles(const Dots& given, Index column, Index count,
                            const Epilogue& activation) {
  const Dots d = given;  // No store can then be thought to change it.
  const hn::RebindToSigned<Floats> integers;
  std::int32_t places[kLanes];
  for (int c = 0; c < kLanes; ++c) places[c] = (c / kVectors * 4 + c % kVectors) % kLanes;
  const Index whole = d.depth - d.depth % kStep;
  const auto is_new = hn::RebindMask(
      Floats{}, hn::Gt(hn::Iota(integers, 0) & hn::Set(integers, kStep - 1),
                       hn::Set(integers, static_cast<int>(kStep - 1 - d.depth % kStep))));
  for (Index row = 0; row < d.rows; row += kRows) {
    const float* rows[kRows];
    Vector sums[kRows][kVectors];
    HONE_UNROLL
    for (int r = 0; r < kRows; ++r) {
      rows[r] = d.a + std::min(row + r, d.rows - 1) * d.depth;
      HONE_UNROLL
      for (int v = 0; v < kVectors; ++v) sums[r][v] = splat(0);
    }
    const float* weights = d.b + kLanes;
    const auto add_step = [&](Index k, auto masked) HWY_ATTR __attribute__((always_inline)) {
      HONE_UNROLL
      for (int r = 0; r < kRows; ++r) {
        const Vector values =
            masked(kStep == kLanes ? load(rows[r] + k) : hn::LoadDup128(Floats{}, rows[r] + k));
        HONE_UNROLL
        for (int v = 0; v < kVectors; ++v) {
          sums[r][v] = hn::MulAdd(load(weights + v * kLanes), values, sums[r][v]);
        }
      }
      weights += kVectors * kLanes;
    };
    for (Index k = 0; k < whole; k += kStep) {
      add_step(k, [](Vector values) HWY_ATTR { return values; });
    }
    if (whole < d.depth) {
      add_step(d.depth - kStep,
               [&](Vector values) HWY_ATTR { return hn::IfThenElseZero(is_new, values); });
    }
    const Clamp clamp(activation);
    const auto order = hn::SetTableIndices(Floats{}, places);
    float* output = d.c + row * d.columns + column;
    // A whole vector may run on into rows that are yet to be written.
    const bool spills = count == d.columns && (d.rows - row - kRows + 1) * count >= kLanes;
    HONE_UNROLL
    for (int r = 0; r < kRows; ++r, output += d.columns) {
      if (row + r >= d.rows) break;
      const Vector total = kStep > 4 ? hn::SumOfLanes(Floats{}, sums[r][0])
                                     : hn::TableLookupLanes(totals<kVectors>(sums[r]), order);
      const Vector sum = clamp(total + load(d.b));
      kIsa != Isa::avx512&& spills ? store(sum, output) : store_first(sum, output, count);
    }
  }
}

template <int kVectors, int kStep = std::min<int>(kLanes, 4)>
void dot_panel(const Dots& d, Index column, Index count, const Epilogue& activation) {
  constexpr int kRows = std::min(8, (kIsa == Isa::avx2 ? (kVectors == 4 ? 8 : 12) : 24) / kVectors);
  (d.rows > 2 ? dot_tiles<kRows, kVectors, kStep> : dot_tiles<2, kVectors, kStep>)(d, column, count,
                                                                                   activation);
}

}  // namespace

void multiply_dots(const Dots& given, const Epilogue& activation) {
  constexpr std::array kPanels{dot_panel<1>, dot_panel<2>, dot_panel<3>, dot_panel<4>};
  Dots d = given;
  const Index step = dot_depth(kIsa, d.columns, d.depth);
  for (Index column = 0; column < d.columns; column += kLanes) {
    const Index count = std::min(kLanes, d.columns - column);
    const Index vectors = dot_vectors(kIsa, count);
    (kLanes == 1 || step > 4 ? dot_panel<1, kLanes> : kPanels[vectors - 1])(d, column, count,
                                                                            activation);
    d.b += (1 + divide_up(d.depth, step) * vectors) * kLanes;
  }
  if (!activation.is_clamp()) activate(d.c, d.c, d.rows * d.columns, activation);
}

}  // namespace hone::internal::cpu::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#if HWY_ONCE
namespace hone::internal::cpu {

MultiplyDots multiply_dots_for(Isa isa) { return HONE_FOR_ISA(isa, multiply_dots); }

}  // namespace hone::internal::cpu
#endif
