#include "kernels/engines/reduction/cpu/simd/byte_windows.hpp"

#include "kernels/backends/cpu/simd/targets.hpp"

#undef HWY_TARGET_INCLUDE
#define HWY_TARGET_INCLUDE "kernels/engines/reduction/cpu/simd/byte_windows.cpp"
#include <hwy/foreach_target.h>

#include "kernels/engines/pointwise/cpu/simd/bytes-inl.hpp"

HWY_BEFORE_NAMESPACE();
namespace hone::internal::cpu::HWY_NAMESPACE {

template <bool kIsMax>
void reduce_bytes(const ByteWindows& given, const ByteEpilogue& epilogue) {
  const ByteWindows w = given;
  const Rounder round(epilogue.rounding);
  const WordVector output_flip = repeated_byte(flip_to_unsigned(epilogue.to));
  const WordVector flip = repeated_byte(w.flip);
  for (Index window = 0; window < w.count; ++window) {
    for (Index i = 0; i < w.channels; i += kVectorBytes) {
      const FirstBytes part(w.channels - i);
      WordVector result = hn::Zero(Words{});
      const WordVector start = hn::Set(Words{}, -w.surplus);
      WordVector sums[4] = {start, start, start, start};
      for (Index y = 0; y < w.taps.height; ++y) {
        const std::uint8_t* const row =
            w.corner + window * w.from_step + y * w.tap_steps.height + i;
        for (Index x = 0; x < w.taps.width; ++x) {
          const WordVector bytes = hn::Xor(part.load(row + x * w.tap_steps.width), flip);
          WordVector words[4];
          spread(bytes, words);
          result = larger_bytes(result, bytes);
          HONE_UNROLL
          for (int v = 0; v < 4; ++v) sums[v] = hn::Add(sums[v], words[v]);
        }
      }
      Vector steps[4];
      HONE_UNROLL
      for (int v = 0; v < 4; ++v) steps[v] = hn::ConvertTo(Floats{}, sums[v]) * splat(w.factor);
      std::uint8_t* const to = w.to + window * w.to_step + i;
      part.store(hn::Xor(kIsMax ? result : round(steps), output_flip), to);
    }
  }
}

ReduceBytes byte_reduction(bool is_max) {
  return is_max ? reduce_bytes<true> : reduce_bytes<false>;
}

}  // namespace hone::internal::cpu::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#if HWY_ONCE
namespace hone::internal::cpu {

ReduceBytes reduce_bytes_for(Isa isa, bool is_max) {
  return HONE_FOR_ISA(isa, byte_reduction)(is_max);
}

}  // namespace hone::internal::cpu
#endif
