// The window of one output, in one channel or four. With WEIGHTS, a unit of channels has a vector
// of constants for each tap, and then its factors and its offsets. An average has one factor.

#include "kernels/backends/gpu/indices.cl"
#include "kernels/backends/gpu/numbers.cl"
#include "kernels/engines/pointwise/gpu/byte_epilogue.cl"

#define TAPS (KERNEL_HEIGHT * KERNEL_WIDTH)

FUNCTION void run(OPERANDS) {
  int unit = GLOBAL_INDEX;
  if (unit >= UNITS) return;
  int line = quotient(unit, DEPTH * OUT_WIDTH);
  int plane = quotient(line, OUT_HEIGHT);
  int top = modulo(line, OUT_HEIGHT) * STRIDE_Y - PAD_TOP;
  int left = modulo(quotient(unit, DEPTH), OUT_WIDTH) * STRIDE_X - PAD_LEFT;
  int first = plane * (IN_HEIGHT * IN_WIDTH * DEPTH) + modulo(unit, DEPTH);
  int own = OWN_CONSTANTS + modulo(PLANAR == 1 ? plane : unit, CHANNEL_UNITS);

  uint zero_point = IS_MAX == 1 ? 0u : input_zero_point(operands);
  uint4 result = NO_BITS;
  int pixels = 0;
#if TAPS <= 49
#pragma unroll
#endif
  for (int tap = 0; tap < TAPS; ++tap) {
    int y = top + quotient(tap, KERNEL_WIDTH) * DILATION_Y;
    int x = left + modulo(tap, KERNEL_WIDTH) * DILATION_X;
    bool exists = is_within(y, IN_HEIGHT) && is_within(x, IN_WIDTH);
    uint word = load_source_if(exists, first + (y * IN_WIDTH + x) * DEPTH).x;
    word = exists ? word ^ to_uint(SOURCE_FLIP) * 0x01010101u : zero_point * 0x01010101u;
    uint4 values =
        make_uint4(byte_of(word, 0), byte_of(word, 1), byte_of(word, 2), byte_of(word, 3)) -
        zero_point;
    pixels += exists ? 1 : 0;
#if WEIGHTS
    result += values * load_constants(own + tap * CHANNEL_UNITS);
#else
    result = IS_MAX == 1 ? max(result, values) : result + values;
#endif
  }
#if WEIGHTS
  write_sums(operands, unit, result, as_float4(load_constants(own + TAPS * CHANNEL_UNITS)),
             as_float4(load_constants(own + (TAPS + 1) * CHANNEL_UNITS)));
#elif IS_MAX
  write_bytes(operands, unit, result);
#else
  float factor =
      as_float(load_constants(OWN_CONSTANTS).x) / to_float(COUNTS_PAD == 1 ? TAPS : pixels);
  write_sums(operands, unit, result, make_float4(factor, factor, factor, factor), ZEROS);
#endif
}
