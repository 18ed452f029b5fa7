// A depthwise convolution. An invocation makes TILE_HEIGHT x TILE_WIDTH outputs of one channel, or
// of four in NHWC, and reads each input under them once, a row at a time. In NCHW a row may come
// and go as vectors. The constants are a row of channels for each tap, and one for the bias.

#include "kernels/backends/gpu/indices.cl"
#include "kernels/backends/gpu/numbers.cl"

#if CONSTANTS_WIDTH == 4
#define Value float4
#define read_value_if read_source4_if
#define read_weight read_constants4
#define write_value write_output4
#else
#define Value float
#define read_value_if read_source_if
#define read_weight read_constants
#define write_value write_output
#endif

#define DEPTH (CHANNELS / CONSTANTS_WIDTH)
#define TAPS (KERNEL_HEIGHT * KERNEL_WIDTH)
#define PATCH_HEIGHT ((TILE_HEIGHT - 1) * STRIDE_Y + KERNEL_HEIGHT)
#define PATCH_WIDTH ((TILE_WIDTH - 1) * STRIDE_X + KERNEL_WIDTH)

// A row that comes as vectors starts this far before the patch.
#define LEAD (PLANAR == 1 && SOURCE_WIDTH == 4 ? (4 - PAD_LEFT % 4) % 4 : 0)

FUNCTION int index_of(int image_index, int channel, int y, int x, int height, int width) {
  return PLANAR == 1 ? ((image_index * DEPTH + channel) * height + y) * width + x
                     : ((image_index * height + y) * width + x) * DEPTH + channel;
}

FUNCTION void run(OPERANDS) {
  int index = GLOBAL_INDEX;
  if (index >= IMAGES * DEPTH * TILES_Y * TILES_X) return;
  int image_index = quotient(index, DEPTH * TILES_Y * TILES_X);
  int channel = modulo(PLANAR == 1 ? quotient(index, TILES_Y * TILES_X) : index, DEPTH);
  int tile = modulo(PLANAR == 1 ? index : quotient(index, DEPTH), TILES_Y * TILES_X);
  int top = tile_origin(quotient(tile, TILES_X), TILE_HEIGHT, DILATION_Y);
  int left = tile_origin(modulo(tile, TILES_X), TILE_WIDTH, DILATION_X);
  int in_top = top * STRIDE_Y - PAD_TOP;
  int in_left = left * STRIDE_X - PAD_LEFT - LEAD;
  int corner = index_of(image_index, channel, in_top, in_left, IN_HEIGHT, IN_WIDTH);

  Value weights[TAPS];
#pragma unroll
  for (int tap = 0; tap < TAPS; ++tap) weights[tap] = read_weight(tap * DEPTH + channel);
  Value bias = read_weight(TAPS * DEPTH + channel);
  Value sums[TILE_HEIGHT * TILE_WIDTH];
#pragma unroll
  for (int i = 0; i < TILE_HEIGHT * TILE_WIDTH; ++i) sums[i] = bias;

#pragma unroll
  for (int row = 0; row < PATCH_HEIGHT; ++row) {
    bool has_row = is_within(in_top + row * DILATION_Y, IN_HEIGHT);
    Value line[DIVIDE_UP(LEAD + PATCH_WIDTH, 4) * 4];
#if PLANAR && SOURCE_WIDTH == 4
#pragma unroll
    for (int x = 0; x < LEAD + PATCH_WIDTH; x += 4) {
      float4 values = read_source4_if(has_row && is_within(in_left + x, IN_WIDTH),
                                      (corner >> 2) + (row * DILATION_Y * IN_WIDTH + x) / 4);
      line[x] = values.x;
      line[x + 1] = values.y;
      line[x + 2] = values.z;
      line[x + 3] = values.w;
    }
#else
#pragma unroll
    for (int x = 0; x < PATCH_WIDTH; ++x) {
      int offset = index_of(0, 0, row * DILATION_Y, x * DILATION_X, 0, IN_WIDTH);
      bool exists = has_row && is_within(in_left + x * DILATION_X, IN_WIDTH);
      line[x] = read_value_if(exists, corner + offset);
    }
#endif
#pragma unroll
    for (int y = 0; y < TILE_HEIGHT; ++y) {
      int tap_y = row - y * STRIDE_Y;
      if (tap_y >= 0 && tap_y < KERNEL_HEIGHT) {
#pragma unroll
        for (int i = 0; i < TILE_WIDTH * KERNEL_WIDTH; ++i) {
          int x = i % TILE_WIDTH;
          int tap_x = i / TILE_WIDTH;
          int tap = clamp(tap_y, 0, KERNEL_HEIGHT - 1) * KERNEL_WIDTH + tap_x;
          sums[y * TILE_WIDTH + x] += line[LEAD + x * STRIDE_X + tap_x] * weights[tap];
        }
      }
    }
  }

  int first = index_of(image_index, channel, top, left, OUT_HEIGHT, OUT_WIDTH);
#pragma unroll
  for (int i = 0; i < TILE_HEIGHT * TILE_WIDTH; i += PLANAR == 1 ? TARGET_WIDTH : 1) {
    int y = i / TILE_WIDTH * DILATION_Y;
    int x = i % TILE_WIDTH * DILATION_X;
    if (top + y < OUT_HEIGHT && left + x < OUT_WIDTH) {
      int place = first + index_of(0, 0, y, x, 0, OUT_WIDTH);
#if PLANAR && TARGET_WIDTH == 4
      write_output4(place >> 2, make_float4(sums[i], sums[i + 1], sums[i + 2], sums[i + 3]));
#else
      write_value(place, sums[i]);
#endif
    }
  }
}
