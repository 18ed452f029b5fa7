#include "kernels/engines/product/cpu/simd/group_rows.hpp"

#include "kernels/backends/cpu/simd/targets.hpp"

#undef HWY_TARGET_INCLUDE
#define HWY_TARGET_INCLUDE "kernels/engines/product/cpu/simd/group_rows.cpp"
#include <hwy/foreach_target.h>

#include "kernels/engines/pointwise/cpu/simd/epilogue-inl.hpp"

HWY_BEFORE_NAMESPACE();
namespace hone::internal::cpu::HWY_NAMESPACE {
namespace {

using Integers = hn::RebindToSigned<Floats>;

// One step of depth. Input pixel i is under column x of output pixel (i - x) / kStride.
template <int kColumns, int kStride, int kPixels, typename Gather>
HWY_INLINE void add_step(const float* input, Index step, const float* weights, Gather gather,
                         Vector* sums) {
  Vector columns[kColumns];
  HONE_UNROLL
  for (int x = 0; x < kColumns; ++x) columns[x] = load(weights + x * kLanes);
  _Pragma("GCC unroll 32") for (int i = 0; i < (kPixels - 1) * kStride + kColumns; ++i) {
    const Vector value = gather(input + i % 2 * step);
    HONE_UNROLL
    for (int x = 0; x < kColumns; ++x) {
      const int p = (i - x) / kStride;
      if (i < x || (i - x) % kStride != 0 || p >= kPixels) continue;
      sums[p] = hn::MulAdd(columns[x], value, sums[p]);
    }
    if (i % 2 == 0) continue;
    input += 2 * step;
    asm("" : "+r"(input));  // Or GCC keeps each pixel's address, on the stack.
  }
}

template <int kColumns, int kStride, int kPixels, bool kPermutes>
HWY_NOINLINE void group_tiles(const GroupRows& given, const GroupVector& vector,
                              const float* packed, const Epilogue& activation) {
  const GroupRows b = given;  // No store can then be thought to change it.
  const Index outputs = vector.outputs;
  const Index step = b.input_pitch * (kColumns == 1 ? b.stride.width : 1);
  const Index runs = b.kernel.width / kColumns;
  // If all its groups lie in one vector, the picks move along it, and loads stay aligned.
  const int moves_picks = kPermutes && vector.picks[outputs - 1] + b.depth <= kLanes ? 1 : 0;
  for (Index row = 0; row < b.rows; ++row) {
    for (Index x = 0; x < b.width; x += kPixels) {
      Vector sums[kPixels];
      HONE_UNROLL
      for (Vector& sum : sums) sum = load(packed);
      for (Index tap_row = 0; tap_row < b.kernel.height; ++tap_row) {
        const Index y = row * b.stride.height + tap_row * b.dilation.height - b.top;
        if (y < 0 || y >= b.input_rows) continue;
        const float* weights = packed + (1 + tap_row * b.kernel.width * b.depth) * kLanes;
        for (Index run = 0; run < (kColumns == 1 ? runs : 1); ++run) {
          const float* input = b.input + y * b.input_row + vector.input +
                               (x * b.stride.width + run * b.dilation.width) * b.input_pitch;
          auto picks = hn::LoadU(Integers{}, vector.picks.data());
          for (Index k = 0; k < b.depth; ++k, weights += kColumns * kLanes) {
            const auto indices = hn::IndicesFromVec(Floats{}, picks);
            const auto gather = [&](const float* from) HWY_ATTR {
              return kPermutes ? hn::TableLookupLanes(load(from), indices) : splat(*from);
            };
            add_step<kColumns, kStride, kPixels>(input, step, weights, gather, sums);
            input += 1 - moves_picks;
            picks = picks + hn::Set(Integers{}, moves_picks);
          }
        }
      }
      float* output = b.output + (row * b.width + x) * b.output_pitch + vector.output;
      const Clamp clamp(activation);
      if (kIsa == Isa::avx512 || outputs == kLanes) {
        HONE_UNROLL
        for (int p = 0; p < kPixels; ++p, output += b.output_pitch) {
          if (x + p >= b.width) break;
#if HWY_TARGET == HWY_AVX3
          hn::BlendedStore(clamp(sums[p]), hn::FirstN(Floats{}, outputs), Floats{}, output);
#else
          store(clamp(sums[p]), output);
#endif
        }
        continue;
      }
      float tile[kPixels][kLanes];
      HONE_UNROLL
      for (int p = 0; p < kPixels; ++p) store(sums[p], tile[p]);
      for (Index p = 0; p < std::min<Index>(kPixels, b.width - x); ++p) {
        clamp_row(tile[p], output + p * b.output_pitch, outputs, activation);
      }
    }
  }
}

template <int kPixels, bool kPermutes>
auto tiles_for(const GroupRows& b) {
  if (shared_columns(b.kernel, b.stride, b.dilation) == 1)
    return group_tiles<1, 1, kPixels, kPermutes>;
  return b.stride.width == 1 ? group_tiles<3, 1, kPixels, kPermutes>
                             : group_tiles<3, 2, kPixels, kPermutes>;
}

template <bool kPermutes>
auto tiles_for(const GroupRows& b) {
  if (b.tile_pixels == 8) return tiles_for<8, kPermutes>(b);
  return b.tile_pixels == 10 ? tiles_for<10, kPermutes>(b)
                             : tiles_for<most_group_pixels(kIsa), kPermutes>(b);
}

}  // namespace

void multiply_groups(const GroupRows& band, const Epilogue& activation) {
  const float* weights = band.weights;
  for (const GroupVector& vector : band.vectors) {
    const bool permutes = vector.picks[vector.outputs - 1] > 0;
    // NOLINTNEXTLINE(misc-redundant-expression): a scalar never permutes
    const auto tiles = permutes ? tiles_for<(kLanes > 1)>(band) : tiles_for<false>(band);
    tiles(band, vector, weights, activation);
    weights += (1 + band.kernel.area() * band.depth) * kLanes;
  }
  if (activation.is_clamp()) return;
  activate_rows(band.output, band.output_pitch, band.rows * band.width,
                band.vectors.back().output + band.vectors.back().outputs, activation);
}

}  // namespace hone::internal::cpu::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#if HWY_ONCE
namespace hone::internal::cpu {

MultiplyGroups multiply_groups_for(Isa isa) { return HONE_FOR_ISA(isa, multiply_groups); }

}  // namespace hone::internal::cpu
#endif
