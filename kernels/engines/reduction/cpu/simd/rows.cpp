#include "kernels/engines/reduction/cpu/simd/rows.hpp"

#include "kernels/backends/cpu/simd/targets.hpp"

#undef HWY_TARGET_INCLUDE
#define HWY_TARGET_INCLUDE "kernels/engines/reduction/cpu/simd/rows.cpp"
#include <hwy/foreach_target.h>

#include "kernels/backends/cpu/simd/vector-inl.hpp"

HWY_BEFORE_NAMESPACE();
namespace hone::internal::cpu::HWY_NAMESPACE {
namespace {

// Takes kRows rows at a time for as long as it can, and gives the first that is left.
template <int kRows>
HWY_INLINE Index add_row_bands(RowSpan matrix, Index row, const float* factors, float* sums) {
  for (; row + kRows <= matrix.rows; row += kRows) {
    const float* band = matrix.first + row * matrix.stride;
    Vector weights[kRows];
    HONE_UNROLL
    for (int i = 0; i < kRows; ++i) weights[i] = splat(factors != nullptr ? factors[row + i] : 1);
    const auto add = [&](Index at, Index count) HWY_ATTR __attribute__((always_inline)) {
      Vector sum = hn::Mul(load_first(band + at, count), weights[0]);
      HONE_UNROLL
      for (int i = 1; i < kRows; ++i) {
        sum = hn::MulAdd(load_first(band + i * matrix.stride + at, count), weights[i], sum);
      }
      store_first(hn::Add(sum, load_first(sums + at, count)), sums + at, count);
    };
    Index at = 0;
    for (; at + kLanes <= matrix.columns; at += kLanes) add(at, kLanes);
    if (at < matrix.columns) add(at, matrix.columns - at);
  }
  return row;
}

void add_weighted_rows(RowSpan matrix, const float* factors, float* sums) {
  add_row_bands<1>(matrix, add_row_bands<8>(matrix, 0, factors, sums), factors, sums);
}

void scale_each_column(RowSpan matrix, const float* factors, float* target) {
  const float* from = matrix.first;
  for (Index row = 0; row < matrix.rows; ++row, from += matrix.stride, target += matrix.stride) {
    Index at = 0;
    for (; at + kLanes <= matrix.columns; at += kLanes) {
      store(hn::Mul(load(from + at), load(factors + at)), target + at);
    }
    const Index left = matrix.columns - at;
    if (left == 0) continue;
    store_first(hn::Mul(load_first(from + at, left), load_first(factors + at, left)), target + at,
                left);
  }
}

}  // namespace

RowLoops row_loops() { return {add_weighted_rows, scale_each_column}; }

}  // namespace hone::internal::cpu::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#if HWY_ONCE
namespace hone::internal::cpu {

RowLoops row_loops_for(Isa isa) { return HONE_FOR_ISA(isa, row_loops)(); }

}  // namespace hone::internal::cpu
#endif
