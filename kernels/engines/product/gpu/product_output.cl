// Where the sums of a matrix product go. A row is a pixel of the grid, a quad is four columns, and
// a layer is one of the independent products: a group of channels in one stride phase.

#include "kernels/backends/gpu/indices.cl"
#include "kernels/backends/gpu/numbers.cl"

#define GRID_PIXELS (GRID_HEIGHT * GRID_WIDTH)
#define COLUMN_QUADS DIVIDE_UP(COLUMNS, 4)
#define PHASES (BY_PHASE == 1 ? SPREAD_Y * SPREAD_X : 1)
#define LAYERS (GROUPS * PHASES)

// Of the sums of one part of a split reduction, in quads. They lie in the target's order.
FUNCTION int partial_index(int part, int layer, int row, int quad_index) {
  return (part * LAYERS + layer) * (ROWS * COLUMN_QUADS) +
         (TARGET_PLANAR == 1 ? quad_index * ROWS + row : row * COLUMN_QUADS + quad_index);
}

// In elements. Negative for a place outside the output.
FUNCTION int target_index(int layer, int row, int column) {
  bool is_one_image = SPREAD_Y * SPREAD_X == 1 &&
                      (ROWS == GRID_PIXELS || TARGET_IMAGE == GRID_PIXELS * TARGET_PIXEL);
  int image_index = is_one_image ? 0 : quotient(row, GRID_PIXELS);
  int pixel = is_one_image ? row : modulo(row, GRID_PIXELS);
  int channel = column;
#if SPREAD_Y * SPREAD_X > 1
#if BY_PHASE
  int phase = modulo(layer, PHASES);
#elif TARGET_PLANAR
  int phase = modulo(column, SPREAD_Y * SPREAD_X);
  channel = quotient(column, SPREAD_Y * SPREAD_X);
#else
  int phase = quotient(column, COLUMNS / (SPREAD_Y * SPREAD_X));
  channel = modulo(column, COLUMNS / (SPREAD_Y * SPREAD_X));
#endif
  int y = quotient(pixel, GRID_WIDTH) * SPREAD_Y + quotient(phase, SPREAD_X) - SHIFT_Y;
  int x = modulo(pixel, GRID_WIDTH) * SPREAD_X + modulo(phase, SPREAD_X) - SHIFT_X;
  if (!is_within(y, OUT_HEIGHT) || !is_within(x, OUT_WIDTH)) return -1;
  pixel = y * OUT_WIDTH + x;
#endif
  return image_index * TARGET_IMAGE + quotient(layer, PHASES) * TARGET_GROUP +
         channel * TARGET_CHANNEL + pixel * TARGET_PIXEL;
}

FUNCTION void write_quad(OPERANDS, int layer, int row, int quad_index, float4 sums) {
#if TARGET_WIDTH == 4
  int index = target_index(layer, row, quad_index * 4);
  if (SPREAD_Y * SPREAD_X == 1 || index >= 0) write_output4(index >> 2, sums);
#else
#pragma unroll
  for (int lane = 0; lane < 4; ++lane) {
    if (COLUMNS % 4 == 0 || quad_index * 4 + lane < COLUMNS) {
      int index = target_index(layer, row, quad_index * 4 + lane);
      if (SPREAD_Y * SPREAD_X == 1 || index >= 0) write_output(index, lane_of(sums, lane));
    }
  }
#endif
}
