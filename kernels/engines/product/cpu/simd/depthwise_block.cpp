#include "kernels/engines/product/cpu/simd/depthwise_block.hpp"

#include "kernels/backends/cpu/simd/targets.hpp"

#undef HWY_TARGET_INCLUDE
#define HWY_TARGET_INCLUDE "kernels/engines/product/cpu/simd/depthwise_block.cpp"
#include <hwy/foreach_target.h>

#include "kernels/engines/pointwise/cpu/simd/epilogue-inl.hpp"

HWY_BEFORE_NAMESPACE();
namespace hone::internal::cpu::HWY_NAMESPACE {
namespace {

template <int kRows, int kColumns = kDepthwiseBlockWidth>
void compute(const float* const* inputs, float* const* outputs, Index channels,
             const float* weights, const Epilogue& given) {
  const Epilogue activation = given;
  const bool clamps = activation.is_clamp();
  for (Index next = 0; next < channels; next += kLanes, weights += 10 * kLanes) {
    const Index c = std::min(next, channels - kLanes);
    Vector sums[kRows * kColumns];
    HONE_UNROLL
    for (Vector& sum : sums) sum = load(weights + 9 * kLanes);
    HONE_UNROLL
    for (int y = 0; y < kRows + 2; ++y) {
      HONE_UNROLL
      for (int x = 0; x < kColumns + 2; ++x) {
        const Vector value = load(inputs[y * (kColumns + 2) + x] + c);
        HONE_UNROLL
        for (int tap = 0; tap < 9; ++tap) {
          const int row = y - tap / 3;
          const int column = x - tap % 3;
          if (row < 0 || row >= kRows || column < 0 || column >= kColumns) continue;
          Vector& sum = sums[row * kColumns + column];
          sum = hn::MulAdd(load(weights + tap * kLanes), value, sum);
        }
      }
    }
    if (activation.kind != Epilogue::Kind::none && clamps) {
      const Clamp clamp(activation);
      HONE_UNROLL
      for (Vector& sum : sums) sum = clamp(sum);
    }
    HONE_UNROLL
    for (int i = 0; i < kRows * kColumns; ++i) store(sums[i], outputs[i] + c);
  }
  if (!clamps) activate_runs(outputs, outputs, kRows * kColumns, channels, given);
}

}  // namespace

DepthwiseBlock kernel_for(Index rows) { return rows == 4 ? compute<4> : compute<2>; }

}  // namespace hone::internal::cpu::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#if HWY_ONCE
namespace hone::internal::cpu {

DepthwiseBlock depthwise_block_for(Isa isa, Index rows) {
  return HONE_FOR_ISA(isa, kernel_for)(rows);
}

}  // namespace hone::internal::cpu
#endif
