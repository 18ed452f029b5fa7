#include "kernels/engines/pointwise/cpu/simd/elementwise.hpp"

#include "kernels/backends/cpu/simd/targets.hpp"

#undef HWY_TARGET_INCLUDE
#define HWY_TARGET_INCLUDE "kernels/engines/pointwise/cpu/simd/elementwise.cpp"
#include <hwy/foreach_target.h>

#include "kernels/backends/cpu/simd/vector-inl.hpp"

HWY_BEFORE_NAMESPACE();
namespace hone::internal::cpu::HWY_NAMESPACE {
namespace {

void add(const float* a, const float* b, float* to, Index count, const Activation& activation) {
  Index i = 0;
  if (Clamp::covers(activation)) {
    const Clamp clamp(activation);
    for (; i + kLanes <= count; i += kLanes)
      store(clamp(hn::Add(load(a + i), load(b + i))), to + i);
  }
  for (; i < count; i += kLanes) {
    const Vector sum = hn::Add(load_first(a + i, count - i), load_first(b + i, count - i));
    store_first(activate(sum, activation), to + i, count - i);
  }
}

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

Elementwise elementwise() { return {add, reduce<true>, reduce<false>}; }

}  // namespace hone::internal::cpu::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#if HWY_ONCE
namespace hone::internal::cpu {

Elementwise elementwise_for(Isa isa) { return HONE_FOR_ISA(isa, elementwise)(); }

}  // namespace hone::internal::cpu
#endif
