#include "kernels/engines/product/cpu/simd/depthwise_row.hpp"

#include "kernels/backends/cpu/simd/targets.hpp"

#undef HWY_TARGET_INCLUDE
#define HWY_TARGET_INCLUDE "kernels/engines/product/cpu/simd/depthwise_row.cpp"
#include <hwy/foreach_target.h>

#include "kernels/engines/pointwise/cpu/simd/epilogue-inl.hpp"

HWY_BEFORE_NAMESPACE();
namespace hone::internal::cpu::HWY_NAMESPACE {
namespace {

constexpr int kTilePixels = depthwise_tile_pixels(kIsa);

// `each(n)` for n from `count` - 1 down to 0, or until it gives false. That is one jump into
// the unrolled calls, where counting up would take a test before each.
template <int kMost>
HWY_INLINE void count_down(int count, const auto& each) {
  static_assert(kMost <= 33);
#define HONE_CASE(n)                                       \
  case (n) + 1:                                            \
    if constexpr ((n) < kMost) {                           \
      if (!each(std::integral_constant<int, n>{})) return; \
    }                                                      \
    [[fallthrough]];
#define HONE_FOUR_CASES(n) HONE_CASE((n) + 3) HONE_CASE((n) + 2) HONE_CASE((n) + 1) HONE_CASE(n)
  if (count < 0 || count > kMost) __builtin_unreachable();
  switch (count) {
    HONE_CASE(32)
    HONE_FOUR_CASES(28)
    HONE_FOUR_CASES(24)
    HONE_FOUR_CASES(20)
    HONE_FOUR_CASES(16)
    HONE_FOUR_CASES(12)
    HONE_FOUR_CASES(8)
    HONE_FOUR_CASES(4)
    HONE_FOUR_CASES(0)
    default:
      break;
  }
#undef HONE_FOUR_CASES
#undef HONE_CASE
}

// Of the columns under a tile, those from `first` up to `end` are in the input, and `from` is the
// last of them. The branches go the same way for every row and channel.
template <int kTaps, int kStride>
HWY_INLINE void add_kernel_row(Vector (&sums)[kTilePixels], const float* from, Index pitch,
                               int first, int end, const float* weights) {
  Vector taps[kTaps];
  HONE_UNROLL
  for (int x = 0; x < kTaps; ++x) taps[x] = load(weights + x * kLanes);
  const auto add_column = [&](auto column) HWY_ATTR __attribute__((always_inline)) {
    if (column < kTaps - 1 && column < first) return false;
    const Vector value = load_and_step(from, -pitch);
    HONE_UNROLL
    for (int x = 0; x < kTaps; ++x) {
      const int pixel = (column - x) / kStride;
      if (column < x || (column - x) % kStride != 0 || pixel >= kTilePixels) continue;
      sums[pixel] = hn::MulAdd(taps[x], value, sums[pixel]);
    }
    return true;
  };
  count_down<(kTilePixels - 1) * kStride + kTaps>(end, add_column);
}

template <int kTaps, int kStride>
void convolve_row(const DepthwiseRow& given, const Epilogue& activation) {
  const DepthwiseRow row = given;  // No store can then be thought to change it.
  const Clamp clamp(activation);
  const auto pixels = static_cast<int>(row.pixels);
  for (int pixel = 0, tiles = (pixels - 1) / kTilePixels + 1; tiles > 0; --tiles) {
    const int count = (pixels - pixel - 1) / tiles + 1;
    const Index left = Index{pixel} * kStride - row.pad;
    const auto first = static_cast<int>(std::max<Index>(-left, 0));
    const auto end =
        static_cast<int>(std::clamp<Index>(row.width - left, 0, (count - 1) * kStride + kTaps));
    const Index offset = row.input_offset + (end > first ? left + end - 1 : 0) * row.input_pitch;
    float* const output = row.output + pixel * row.output_pitch;
    for (Index next = 0, packed = 0; next < row.channels;
         next += kLanes, packed += row.weight_pitch) {
      const Index channel = std::min(next, row.last_vector);
      Vector sums[kTilePixels];
      HONE_UNROLL
      for (Vector& sum : sums) sum = load(row.bias + packed);
      for (Index y = 0; y < row.row_count; ++y) {
        add_kernel_row<kTaps, kStride>(sums, row.rows[y] + offset + channel, row.input_pitch, first,
                                       end, row.weights + packed + y * kTaps * kLanes);
      }
      const Index lanes = row.channels - channel;
      float rest[kTilePixels][kLanes];
      const Index step = lanes >= kLanes ? row.output_pitch : kLanes;
      float* to = (lanes >= kLanes ? output + channel : rest[0]) + count * step;
      count_down<kTilePixels>(count, [&](auto i) HWY_ATTR __attribute__((always_inline)) {
        store(clamp(sums[i]), to -= step);
        return true;
      });
      for (int i = 0; lanes < kLanes && i < count; ++i) {
        store_first(load(rest[i]), output + channel + i * row.output_pitch, lanes);
      }
    }
    if (!activation.is_clamp())
      activate_rows(output, row.output_pitch, count, row.channels, activation);
    pixel += count;
  }
}

}  // namespace

ConvolveRow row_kernel_for(Index kernel_width, Index stride) {
  if (kernel_width == 3) return stride == 1 ? convolve_row<3, 1> : convolve_row<3, 2>;
  if (kernel_width == 5) return stride == 1 ? convolve_row<5, 1> : convolve_row<5, 2>;
  return stride == 1 ? convolve_row<7, 1> : convolve_row<7, 2>;
}

}  // namespace hone::internal::cpu::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#if HWY_ONCE
namespace hone::internal::cpu {

ConvolveRow depthwise_row_for(Isa isa, Index kernel_width, Index stride) {
  return HONE_FOR_ISA(isa, row_kernel_for)(kernel_width, stride);
}

}  // namespace hone::internal::cpu
#endif
