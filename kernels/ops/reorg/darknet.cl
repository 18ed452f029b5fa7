// An invocation gathers TARGET_WIDTH neighbouring channels of one output pixel. Darknet views the
// output as CHANNELS x HEIGHT x WIDTH, and the input as STRIDE times as high and as wide.

#include "kernels/backends/gpu/indices.cl"
#include "kernels/backends/gpu/units.cl"

#define PIXELS (HEIGHT * WIDTH)
#define BLOCK (STRIDE * STRIDE)

// From a row-major index of the output to an NHWC offset of the input, within one image.
FUNCTION int origin_of(int index) {
  int channel = quotient(index, PIXELS);
  int place = quotient(channel, CHANNELS / BLOCK);
  int y = modulo(quotient(index, WIDTH), HEIGHT) * STRIDE + quotient(place, STRIDE);
  int x = modulo(index, WIDTH) * STRIDE + modulo(place, STRIDE);
  int origin = (modulo(channel, CHANNELS / BLOCK) * HEIGHT * STRIDE + y) * WIDTH * STRIDE + x;
  return modulo(origin, PIXELS) * CHANNELS + quotient(origin, PIXELS);
}

FUNCTION void run(OPERANDS) {
  if (GLOBAL_INDEX >= VECTORS) return;
  int first = GLOBAL_INDEX * TARGET_WIDTH;
  int within = modulo(first, CHANNELS * PIXELS);
  int channel = modulo(within, CHANNELS * BLOCK);
  int pixel = quotient(within, CHANNELS * BLOCK);
  uint4 unit = NO_BITS;
#pragma unroll
  for (int i = 0; i < TARGET_WIDTH; ++i) {
    int origin = origin_of((channel + i) * (PIXELS / BLOCK) + pixel);
    unit |= placed(load_source(first - within + origin), i);
  }
  store_target(GLOBAL_INDEX, unit);
}
