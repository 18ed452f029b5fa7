// The two transforms of Winograd's F(TILE x TILE, 3 x 3), on the points 0, 1, -1, 2, -2 and
// infinity. One invocation takes one channel of one tile. The transformed tensors hold a matrix of
// tiles and channels, in the problem's layout, for each of the SPAN x SPAN points.

#include "kernels/backends/gpu/indices.cl"
#include "kernels/backends/gpu/numbers.cl"

#define SPAN (TILE + 2)
#define TILES (IMAGES * TILES_Y * TILES_X)

STRUCT(Line, float at[SPAN];);

FUNCTION Line transformed(Line d) {
  Line t = d;
#if IS_INPUT && TILE == 2
  t.at[0] = d.at[0] - d.at[2];
  t.at[1] = d.at[1] + d.at[2];
  t.at[2] = d.at[2] - d.at[1];
  t.at[3] = d.at[3] - d.at[1];
#elif IS_INPUT
  t.at[0] = 4.0f * d.at[0] - 5.0f * d.at[2] + d.at[4];
  t.at[1] = (d.at[4] - 4.0f * d.at[2]) + (d.at[3] - 4.0f * d.at[1]);
  t.at[2] = (d.at[4] - 4.0f * d.at[2]) - (d.at[3] - 4.0f * d.at[1]);
  t.at[3] = (d.at[4] - d.at[2]) + 2.0f * (d.at[3] - d.at[1]);
  t.at[4] = (d.at[4] - d.at[2]) - 2.0f * (d.at[3] - d.at[1]);
  t.at[5] = 4.0f * d.at[1] - 5.0f * d.at[3] + d.at[5];
#elif TILE == 2
  t.at[0] = d.at[0] + d.at[1] + d.at[2];
  t.at[1] = d.at[1] - d.at[2] + d.at[3];
#else
  t.at[0] = d.at[0] + (d.at[1] + d.at[2]) + (d.at[3] + d.at[4]);
  t.at[1] = (d.at[1] - d.at[2]) + 2.0f * (d.at[3] - d.at[4]);
  t.at[2] = (d.at[1] + d.at[2]) + 4.0f * (d.at[3] + d.at[4]);
  t.at[3] = (d.at[1] - d.at[2]) + 8.0f * (d.at[3] - d.at[4]) + d.at[5];
#endif
  return t;
}

FUNCTION void run(OPERANDS) {
  int index = GLOBAL_INDEX;
  if (index >= TILES * CHANNELS) return;
  int channel = PLANAR == 1 ? quotient(index, TILES) : modulo(index, CHANNELS);
  int tile = PLANAR == 1 ? modulo(index, TILES) : quotient(index, CHANNELS);
  int top = tile_origin(modulo(quotient(tile, TILES_X), TILES_Y), TILE, DILATION_Y) - PAD_TOP;
  int left = tile_origin(modulo(tile, TILES_X), TILE, DILATION_X) - PAD_LEFT;
  int corner = quotient(tile, TILES_Y * TILES_X) * TENSOR_IMAGE + channel * TENSOR_CHANNEL +
               (top * WIDTH + left) * TENSOR_PIXEL;

#if !IS_INPUT
  float bias = read_constants(channel);
#endif
  Line rows[SPAN];
#pragma unroll
  for (int y = 0; y < SPAN; ++y) {
    Line row;
#pragma unroll
    for (int x = 0; x < SPAN; ++x) {
#if IS_INPUT
      row.at[x] = read_source_if(
          is_within(top + y * DILATION_Y, HEIGHT) && is_within(left + x * DILATION_X, WIDTH),
          corner + (y * DILATION_Y * WIDTH + x * DILATION_X) * TENSOR_PIXEL);
#else
      row.at[x] = read_source((y * SPAN + x) * (TILES * CHANNELS) + index);
#endif
    }
    rows[y] = transformed(row);
  }

#pragma unroll
  for (int x = 0; x < (IS_INPUT == 1 ? SPAN : TILE); ++x) {
    Line column;
#pragma unroll
    for (int y = 0; y < SPAN; ++y) column.at[y] = rows[y].at[x];
    column = transformed(column);
#pragma unroll
    for (int y = 0; y < (IS_INPUT == 1 ? SPAN : TILE); ++y) {
#if IS_INPUT
      write_target((y * SPAN + x) * (TILES * CHANNELS) + index, column.at[y]);
#else
      if (top + y * DILATION_Y < HEIGHT && left + x * DILATION_X < WIDTH) {
        write_target(corner + (y * DILATION_Y * WIDTH + x * DILATION_X) * TENSOR_PIXEL,
                     activate(column.at[y] + bias));
      }
#endif
    }
  }
}
