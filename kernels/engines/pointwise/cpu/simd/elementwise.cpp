#include "kernels/engines/pointwise/cpu/simd/elementwise.hpp"

#include "kernels/backends/cpu/simd/targets.hpp"

#undef HWY_TARGET_INCLUDE
#define HWY_TARGET_INCLUDE "kernels/engines/pointwise/cpu/simd/elementwise.cpp"
#include <hwy/foreach_target.h>

#include "kernels/backends/cpu/simd/vector-inl.hpp"

HWY_BEFORE_NAMESPACE();
namespace hone::internal::cpu::HWY_NAMESPACE {
namespace {

template <bool kLargest>
void reduce(const float* from, Index runs, Index stride, float* to, Index count, float scale) {
  for (Index i = 0; i < count; i += kLanes) {
    Vector value = load_first(from + i, count - i);
    for (Index run = 1; run < runs; ++run) {
      const Vector next = load_first(from + run * stride + i, count - i);
      value = kLargest ? hn::Max(value, next) : hn::Add(value, next);
    }
    store_first(kLargest ? value : hn::Mul(value, splat(scale)), to + i, count - i);
  }
}

}  // namespace

Elementwise elementwise() { return {reduce<true>, reduce<false>}; }

}  // namespace hone::internal::cpu::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#if HWY_ONCE
namespace hone::internal::cpu {

Elementwise elementwise_for(Isa isa) { return HONE_FOR_ISA(isa, elementwise)(); }

}  // namespace hone::internal::cpu
#endif
