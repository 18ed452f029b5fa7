// The two transforms of Winograd's F(TILE x TILE, 3 x 3), on the points 0, 1, -1, 2, -2 and
// infinity. One invocation takes NEIGHBOURS channels of one tile. The transformed tensors hold a
// matrix of tiles and channels, in the problem's layout, for each of the SPAN x SPAN points.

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

// Of one channel of one tile.
STRUCT(Square, Line at[SPAN];);

// A tile's first pixel, and its place in the tensor.
STRUCT(Corner, int top; int left; int index;);

FUNCTION int place_at(Corner corner, int y, int x) {
  return corner.index + (y * WIDTH + x) * TENSOR_PIXEL;
}

// Its columns, of which the outputs are the first TILE of the first TILE.
FUNCTION Square transformed_square(OPERANDS, Corner corner, int index) {
  Line rows[SPAN];
#pragma unroll
  for (int y = 0; y < SPAN; ++y) {
    Line row;
#pragma unroll
    for (int x = 0; x < SPAN; ++x) {
#if IS_INPUT
      row.at[x] = read_source_if(is_within(corner.top + y * DILATION_Y, HEIGHT) &&
                                     is_within(corner.left + x * DILATION_X, WIDTH),
                                 place_at(corner, y * DILATION_Y, x * DILATION_X));
#else
      row.at[x] = read_source((y * SPAN + x) * (TILES * CHANNELS) + index);
#endif
    }
    rows[y] = transformed(row);
  }
  Square columns;
#pragma unroll
  for (int x = 0; x < SPAN; ++x) {
    Line column;
#pragma unroll
    for (int y = 0; y < SPAN; ++y) column.at[y] = rows[y].at[x];
    columns.at[x] = transformed(column);
  }
  return columns;
}

FUNCTION void run(OPERANDS) {
  int index = GLOBAL_INDEX * NEIGHBOURS;
  if (index >= TILES * CHANNELS) return;
  int channel = PLANAR == 1 ? quotient(index, TILES) : modulo(index, CHANNELS);
  int tile = PLANAR == 1 ? modulo(index, TILES) : quotient(index, CHANNELS);
  Corner corner;
  corner.top = tile_origin(modulo(quotient(tile, TILES_X), TILES_Y), TILE, DILATION_Y) - PAD_TOP;
  corner.left = tile_origin(modulo(tile, TILES_X), TILE, DILATION_X) - PAD_LEFT;
  corner.index = quotient(tile, TILES_Y * TILES_X) * TENSOR_IMAGE + channel * TENSOR_CHANNEL +
                 (corner.top * WIDTH + corner.left) * TENSOR_PIXEL;

#if IS_INPUT
  Square points = transformed_square(operands, corner, index);
#pragma unroll
  for (int y = 0; y < SPAN; ++y) {
#pragma unroll
    for (int x = 0; x < SPAN; ++x) {
      write_target((y * SPAN + x) * (TILES * CHANNELS) + index, points.at[x].at[y]);
    }
  }
#else
  // Every load comes before the branches of the stores, so that they overlap.
  float values[TILE * TILE * NEIGHBOURS];
#pragma unroll
  for (int k = 0; k < NEIGHBOURS; ++k) {
    float bias = read_constants(channel + k);
    Square sums = transformed_square(operands, corner, index + k);
#pragma unroll
    for (int i = 0; i < TILE * TILE; ++i) {
      int y = min(i / TILE * DILATION_Y, HEIGHT - 1 - corner.top);
      int x = min(i % TILE * DILATION_X, WIDTH - 1 - corner.left);
      values[i * NEIGHBOURS + k] = activate_with(sums.at[i % TILE].at[i / TILE] + bias,
                                                 read_residual(place_at(corner, y, x) + k));
    }
  }
#pragma unroll
  for (int i = 0; i < TILE * TILE * NEIGHBOURS; ++i) {
    int y = i / NEIGHBOURS / TILE * DILATION_Y;
    int x = i / NEIGHBOURS % TILE * DILATION_X;
    if (corner.top + y < HEIGHT && corner.left + x < WIDTH) {
      write_target(place_at(corner, y, x) + i % NEIGHBOURS, values[i]);
    }
  }
#endif
}
