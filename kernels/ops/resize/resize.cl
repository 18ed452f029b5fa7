// An invocation makes one unit of the output: an element, or four channels of a pixel. `second` has
// the input and the weight of each tap of each row, and `constants` those of each column.

#include "kernels/backends/gpu/numbers.cl"
#include "kernels/backends/gpu/offsets.cl"

#if TARGET_WIDTH == 4
#define read_unit(i) read_source4(i)
#else
#define read_unit(i) make_float4(read_source(i), 0.0f, 0.0f, 0.0f)
#endif

// A program may be rehearsed on any tables, so it keeps within its source by itself.
FUNCTION int input_of(uint4 tap, int first, int count) {
  return to_int(min(tap.x - to_uint(first), to_uint(count - 1)));
}

FUNCTION void run(OPERANDS) {
  if (GLOBAL_INDEX >= UNITS) return;
  List sizes = SIZES;  // Planes, rows, columns and depth.
  List from = SOURCE_STRIDES;
  List to = TARGET_STRIDES;
  int pixel = quotient(GLOBAL_INDEX, sizes.at[3]);
  int line = quotient(pixel, sizes.at[2]);
  int corner = quotient(line, sizes.at[1]) * from.at[0] + modulo(GLOBAL_INDEX, sizes.at[3]);
  float4 total = ZEROS;
#pragma unroll
  for (int i = 0; i < TAPS; ++i) {
    uint4 down = load_second(modulo(line, sizes.at[1]) * TAPS + i);
    int row = corner + input_of(down, TOP, HEIGHT) * from.at[1];
#pragma unroll
    for (int j = 0; j < TAPS; ++j) {
      uint4 across = load_constants(modulo(pixel, sizes.at[2]) * TAPS + j);
      float4 value = read_unit(row + input_of(across, LEFT, WIDTH) * from.at[2]);
      total = TAPS == 1 ? value : total + value * (as_float(down.y) * as_float(across.y));
    }
  }
#if TARGET_WIDTH == 4
  write_target4(offset_of(GLOBAL_INDEX, sizes, to), total);
#else
  write_target(offset_of(GLOBAL_INDEX, sizes, to), total.x);
#endif
}
