// Gathers a deconv's output from the products of every input pixel with every tap. One invocation
// takes one output. The products' channels run (group, tap, output), in the problem's layout.

#include "kernels/backends/gpu/indices.cl"
#include "kernels/backends/gpu/numbers.cl"

FUNCTION bool lands(int spread, int stride, int size) {
  return spread >= 0 && modulo(spread, stride) == 0 && quotient(spread, stride) < size;
}

FUNCTION void run(OPERANDS) {
  int index = GLOBAL_INDEX;
  int pixels = OUT_HEIGHT * OUT_WIDTH;
  if (index >= IMAGES * OUTPUTS * pixels) return;
  int pixel = modulo(PLANAR == 1 ? index : quotient(index, OUTPUTS), pixels);
  int channel = modulo(PLANAR == 1 ? quotient(index, pixels) : index, OUTPUTS);
  int first = quotient(index, OUTPUTS * pixels) * SOURCE_IMAGE +
              quotient(channel, GROUP_OUTPUTS) * SOURCE_GROUP +
              modulo(channel, GROUP_OUTPUTS) * SOURCE_CHANNEL;
  float sum = read_constants(channel);
  for (int tap_y = 0; tap_y < KERNEL_HEIGHT; ++tap_y) {
    int y = quotient(pixel, OUT_WIDTH) + PAD_TOP - tap_y * DILATION_Y;
    if (!lands(y, STRIDE_Y, IN_HEIGHT)) continue;
    for (int tap_x = 0; tap_x < KERNEL_WIDTH; ++tap_x) {
      int x = modulo(pixel, OUT_WIDTH) + PAD_LEFT - tap_x * DILATION_X;
      if (!lands(x, STRIDE_X, IN_WIDTH)) continue;
      sum += read_source(first + (tap_y * KERNEL_WIDTH + tap_x) * GROUP_OUTPUTS * SOURCE_CHANNEL +
                         (quotient(y, STRIDE_Y) * IN_WIDTH + quotient(x, STRIDE_X)) * SOURCE_PIXEL);
    }
  }
  write_target(index, activate(sum));
}
