// SLICES invocations share one unit of the output: each takes every SLICES-th pixel of its window,
// and the first gathers their results through shared memory. Several slices fill the device when
// windows are large and few, as in a global pool.

#include "kernels/backends/gpu/indices.cl"
#include "kernels/backends/gpu/numbers.cl"

FUNCTION float4 combine(float4 a, float4 b) {
  if (IS_MAX == 0) return a + b;
  return make_float4(op_max(a.x, b.x), op_max(a.y, b.y), op_max(a.z, b.z), op_max(a.w, b.w));
}

// Of a window's taps along one axis, how many lie before a place that is `gap` from the first.
FUNCTION int taps_before(int gap, int taps, int dilation) {
  return gap <= 0 ? 0 : min(quotient(gap - 1, dilation) + 1, taps);
}

FUNCTION void run(OPERANDS) {
  int slice = modulo(LOCAL_INDEX, SLICES);
  int own = GROUP_INDEX * (GROUP_SIZE / SLICES) + quotient(LOCAL_INDEX, SLICES);
  int unit = FIRST_UNIT + min(own, UNITS - 1);  // All must reach the barrier.
  int pixel = quotient(unit, DEPTH);
  int line = quotient(pixel, OUT_WIDTH);
  int top = modulo(line, OUT_HEIGHT) * STRIDE_Y - PAD_TOP;
  int left = modulo(pixel, OUT_WIDTH) * STRIDE_X - PAD_LEFT;
  int above = taps_before(-top, KERNEL_HEIGHT, DILATION_Y);
  int before = taps_before(-left, KERNEL_WIDTH, DILATION_X);
  int columns = taps_before(IN_WIDTH - left, KERNEL_WIDTH, DILATION_X) - before;
  int pixels = (taps_before(IN_HEIGHT - top, KERNEL_HEIGHT, DILATION_Y) - above) * columns;
  int row = quotient(line, OUT_HEIGHT) * IN_HEIGHT + top + above * DILATION_Y;
  int corner = row * IN_WIDTH + left + before * DILATION_X;
  int start = corner * DEPTH + modulo(unit, DEPTH);

#if TARGET_WIDTH == 4
#define read_unit(i) read_source4(i)
#else
#define read_unit(i) make_float4(read_source(i), 0.0f, 0.0f, 0.0f)
#endif
  float4 nothing = IS_MAX == 1 ? read_unit(start) : ZEROS;
  float4 result = nothing;
  // A long sum would drift, so it is made of the sums of stretches.
  int stretch = STRETCH > 0 ? STRETCH : pixels;
  for (int first = slice; first < pixels; first += stretch) {
    float4 part = nothing;
    int end = first + min(stretch, pixels - first);
    for (int i = first; i < end; i += SLICES) {
      int place = quotient(i, columns) * DILATION_Y * IN_WIDTH + modulo(i, columns) * DILATION_X;
      part = combine(part, read_unit(start + place * DEPTH));
    }
    result = STRETCH > 0 ? combine(result, part) : part;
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
