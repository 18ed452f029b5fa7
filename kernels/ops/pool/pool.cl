// SLICES invocations share one unit of the output: each takes every SLICES-th pixel of its window,
// and the first gathers their results through shared memory. Several slices fill the device when
// windows are large and few, as in a global pool.

#include "kernels/backends/gpu/indices.cl"
#include "kernels/backends/gpu/numbers.cl"

FUNCTION float4 combine(float4 a, float4 b) { return IS_MAX == 1 ? max(a, b) : a + b; }

FUNCTION void run(OPERANDS) {
  int slice = modulo(LOCAL_INDEX, SLICES);
  int own = GROUP_INDEX * (GROUP_SIZE / SLICES) + quotient(LOCAL_INDEX, SLICES);
  int unit = FIRST_UNIT + min(own, UNITS - 1);  // All must reach the barrier.
  int pixel = quotient(unit, DEPTH);
  int line = quotient(pixel, OUT_WIDTH);
  int top = modulo(line, OUT_HEIGHT) * STRIDE_Y - PAD_TOP;
  int left = modulo(pixel, OUT_WIDTH) * STRIDE_X - PAD_LEFT;
  int columns = min(left + KERNEL_WIDTH, IN_WIDTH) - max(left, 0);
  int pixels = (min(top + KERNEL_HEIGHT, IN_HEIGHT) - max(top, 0)) * columns;
  int corner = (quotient(line, OUT_HEIGHT) * IN_HEIGHT + max(top, 0)) * IN_WIDTH + max(left, 0);
  int start = corner * DEPTH + modulo(unit, DEPTH);

#if TARGET_WIDTH == 4
#define read_unit(i) read_source4(i)
#else
#define read_unit(i) make_float4(read_source(i), 0.0f, 0.0f, 0.0f)
#endif
  float4 result = IS_MAX == 1 ? read_unit(start) : ZEROS;
  for (int i = slice; i < pixels; i += SLICES) {
    int place = quotient(i, columns) * IN_WIDTH + modulo(i, columns);
    result = combine(result, read_unit(start + place * DEPTH));
  }
#if SLICES > 1
  SHARED(LOCAL_INDEX) = result;
  synchronize();
  if (slice != 0) return;
  for (int i = 1; i < SLICES; ++i) result = combine(result, SHARED(LOCAL_INDEX + i));
#endif
  if (own >= UNITS) return;
  int divisor = COUNTS_PAD == 1 ? KERNEL_HEIGHT * KERNEL_WIDTH : pixels;
  if (IS_MAX == 0) result /= make_float4(divisor, divisor, divisor, divisor);
#if TARGET_WIDTH == 4
  write_target4(own, result);
#else
  write_target(own, result.x);
#endif
}
