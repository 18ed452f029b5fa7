#include "kernels/engines/copy/cpu/simd/blends.hpp"

#include <array>

#include "kernels/backends/cpu/simd/targets.hpp"

#undef HWY_TARGET_INCLUDE
#define HWY_TARGET_INCLUDE "kernels/engines/copy/cpu/simd/blends.cpp"
#include <hwy/foreach_target.h>

#include "kernels/backends/cpu/simd/vector-inl.hpp"

HWY_BEFORE_NAMESPACE();
namespace hone::internal::cpu::HWY_NAMESPACE {
namespace {

HWY_INLINE float blend_element(const float* from) { return *from; }
HWY_INLINE float blend_element(const std::uint16_t* from) { return from_half(*from); }

HWY_INLINE Vector blend_vector(const float* from, Index count) { return load_first(from, count); }
HWY_INLINE Vector blend_vector(const std::uint16_t* from, Index count) {
#if HWY_TARGET != HWY_SCALAR
  if (count >= kLanes) {
    const auto bits = hn::LoadU(hn::Rebind<std::uint16_t, Floats>{}, from);
    return hn::PromoteTo(Floats{}, hn::BitCast(hn::Rebind<hwy::float16_t, Floats>{}, bits));
  }
#endif
  float lanes[kLanes] = {};
  for (Index i = 0; i < count; ++i) lanes[i] = from_half(from[i]);
  return load(lanes);
}

// The sum of `count` lanes, from `at` on in each run.
template <int kTaps, typename T>
HWY_INLINE Vector blended(const T* const (&from)[kTaps], const Vector (&weights)[kTaps], Index at,
                          Index count) {
  Vector sum = blend_vector(from[0] + at, count);
  if constexpr (kTaps > 1) sum = hn::Mul(sum, weights[0]);
  HONE_UNROLL
  for (int i = 1; i < kTaps; ++i) {
    sum = hn::MulAdd(blend_vector(from[i] + at, count), weights[i], sum);
  }
  return sum;
}

template <int kTaps>
void blend_runs_of(const WeightedRun* runs, Index count, float* to) {
  const float* from[kTaps];
  Vector weights[kTaps];
  HONE_UNROLL
  for (int i = 0; i < kTaps; ++i) {
    from[i] = runs[i].values;
    weights[i] = splat(runs[i].weight);
  }
  Index at = 0;
  for (; at + kLanes <= count; at += kLanes) store(blended(from, weights, at, kLanes), to + at);
  if (at < count) store_first(blended(from, weights, at, count - at), to + at, count - at);
}

template <int kTaps, typename T>
void blend_pixels_of(const T* source, const WeightedOffset* table, Index pixels, Index depth,
                     float* to) {
  if (depth == 1) {
    for (Index pixel = 0; pixel < pixels; ++pixel, table += kTaps) {
      float sum = blend_element(source + table[0].offset);
      if constexpr (kTaps > 1) sum *= table[0].weight;
      HONE_UNROLL
      for (int i = 1; i < kTaps; ++i) {
        sum += blend_element(source + table[i].offset) * table[i].weight;
      }
      to[pixel] = sum;
    }
    return;
  }
  for (Index pixel = 0; pixel < pixels; ++pixel, table += kTaps, to += depth) {
    const T* from[kTaps];
    Vector weights[kTaps];
    HONE_UNROLL
    for (int i = 0; i < kTaps; ++i) {
      from[i] = source + table[i].offset;
      weights[i] = splat(table[i].weight);
    }
    Index at = 0;
    for (; at + kLanes <= depth; at += kLanes) store(blended(from, weights, at, kLanes), to + at);
    if (at < depth) store(blended(from, weights, at, depth - at), to + at);
  }
}

void blend_runs(std::span<const WeightedRun> runs, Index count, float* target) {
  constexpr std::array kLoops{blend_runs_of<1>, blend_runs_of<2>, blend_runs_of<3>,
                              blend_runs_of<4>};
  kLoops[runs.size() - 1](runs.data(), count, target);
}

template <typename T>
constexpr std::array kPixelLoops{blend_pixels_of<1, T>, blend_pixels_of<2, T>,
                                 blend_pixels_of<4, T>};

void blend_pixels(DataType dtype, const void* source, const WeightedOffset* table, Index taps,
                  Index pixels, Index depth, float* target) {
  if (dtype == DataType::f16) {
    return kPixelLoops<std::uint16_t>[taps / 2](static_cast<const std::uint16_t*>(source), table,
                                                pixels, depth, target);
  }
  kPixelLoops<float>[taps / 2](static_cast<const float*>(source), table, pixels, depth, target);
}

}  // namespace

Blends blends() { return {blend_runs, blend_pixels}; }

}  // namespace hone::internal::cpu::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#if HWY_ONCE
namespace hone::internal::cpu {

Blends blends_for(Isa isa) { return HONE_FOR_ISA(isa, blends)(); }

}  // namespace hone::internal::cpu
#endif
