// A conv, deconv, gemm or matmul with one invocation for each output, over a box of the outputs and
// a box of the reduction. A sum starts from `second`: any bias, or what the box before it left. A long
// one is added in legs, so that it never dwarfs its terms and drifts. No storage block is left for a
// residual, so one more launch adds no terms, and has that as its source.

#include "kernels/backends/gpu/indices.cl"
#include "kernels/backends/gpu/numbers.cl"

// The input that a tap brings to an output along one axis. Negative if there is none.
FUNCTION int input_of(int at, int tap, int stride, int pad, int dilation, int size) {
#if TRANSPOSED
  int spread = at + pad - tap * dilation;
  int place = spread >= 0 && modulo(spread, stride) == 0 ? quotient(spread, stride) : -1;
#else
  int place = at * stride - pad + tap * dilation;
#endif
  return place < size ? place : -1;
}

FUNCTION void run(OPERANDS) {
  int index = GLOBAL_INDEX;
  int pixels = BOX_HEIGHT * BOX_WIDTH;
  if (index >= BOX_IMAGES * BOX_OUTPUTS * pixels) return;
  int image_index = FIRST_IMAGE + quotient(index, BOX_OUTPUTS * pixels);
  int pixel = modulo(PLANAR == 1 ? index : quotient(index, BOX_OUTPUTS), pixels);
  int channel = FIRST_OUTPUT + modulo(PLANAR == 1 ? quotient(index, pixels) : index, BOX_OUTPUTS);
  int y = FIRST_Y + quotient(pixel, BOX_WIDTH);
  int x = FIRST_X + modulo(pixel, BOX_WIDTH);
  int group = quotient(channel, GROUP_OUTPUTS);
  int first_source = image_index * SOURCE_IMAGE + group * SOURCE_GROUP;
  int column = modulo(channel, GROUP_OUTPUTS);
  int first_weight = group * WEIGHT_GROUP + column * WEIGHT_OUTPUT;

  float sum = 0.0f;
#ifdef SECOND_UNIT
  sum = read_second(IS_FIRST == 1 ? channel : index);
#endif
#if !ENDS_AT_RESIDUAL
  float leg = 0.0f;
  int terms = 0;
  for (int tap_y = FIRST_TAP_Y; tap_y < END_TAP_Y; ++tap_y) {
    int in_y = input_of(y, tap_y, STRIDE_Y, PAD_TOP, DILATION_Y, IN_HEIGHT);
    if (in_y < 0) continue;
    for (int tap_x = FIRST_TAP_X; tap_x < END_TAP_X; ++tap_x) {
      int in_x = input_of(x, tap_x, STRIDE_X, PAD_LEFT, DILATION_X, IN_WIDTH);
      if (in_x < 0) continue;
      int from = first_source + (in_y * IN_WIDTH + in_x) * SOURCE_PIXEL;
      int weight = first_weight + tap_y * KERNEL_WIDTH + tap_x;
      for (int c = FIRST_CHANNEL; c < END_CHANNEL; ++c) {
        leg += read_source(from + c * SOURCE_CHANNEL) * read_constants(weight + c * WEIGHT_CHANNEL);
        if (IS_LONG == 1 && (++terms & 1023) == 0) {
          sum += leg;
          leg = 0.0f;
        }
      }
    }
  }
  sum += leg;
#endif
#if IS_LAST
  int place = image_index * TARGET_IMAGE + group * TARGET_GROUP + column * TARGET_CHANNEL +
              (y * OUT_WIDTH + x) * TARGET_PIXEL;
  write_target(place, activate_with(sum, ENDS_AT_RESIDUAL == 1 ? read_source(place) : 0.0f));
#else
  write_target(index, sum);
#endif
}
