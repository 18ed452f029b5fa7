// im2col over a box of rows and columns. An invocation writes one vector in each of TILE rows, so
// it works out its taps once. A work group is GROUP_X vectors by GROUP_Y rows: in NCHW the source
// is contiguous along rows and the target along columns, and the group's shape trades the two off.

#include "kernels/backends/gpu/indices.cl"
#include "kernels/backends/gpu/units.cl"

#define TAPS (KERNEL_HEIGHT * KERNEL_WIDTH)
#define READS (TARGET_WIDTH / SOURCE_WIDTH)

FUNCTION void run(OPERANDS) {
  int blocks = DIVIDE_UP(BOX_COLUMNS / TARGET_WIDTH, GROUP_X);
  int vector = modulo(GROUP_INDEX, blocks) * GROUP_X + modulo(LOCAL_INDEX, GROUP_X);
  int column = vector * TARGET_WIDTH;
  int first_row = quotient(GROUP_INDEX, blocks) * (GROUP_Y * TILE) + quotient(LOCAL_INDEX, GROUP_X);
  if (column >= BOX_COLUMNS) return;

  uint4 units[TILE];
#pragma unroll
  for (int turn = 0; turn < TILE; ++turn) {
    int row = FIRST_ROW + min(first_row + turn * GROUP_Y, BOX_ROWS - 1);
    int pixel = modulo(row, OUT_HEIGHT * OUT_WIDTH);
    int top = quotient(pixel, OUT_WIDTH) * STRIDE_Y - PAD_TOP;
    int left = modulo(pixel, OUT_WIDTH) * STRIDE_X - PAD_LEFT;
    int start = quotient(row, OUT_HEIGHT * OUT_WIDTH) * SOURCE_IMAGE;
    units[turn] = NO_BITS;
#pragma unroll
    for (int i = 0; i < READS; ++i) {
      int term = FIRST_COLUMN + column + i;
      int channel = PLANAR == 1 ? quotient(term, TAPS) : modulo(term, CHANNELS);
      int tap = PLANAR == 1 ? modulo(term, TAPS) : quotient(term, CHANNELS);
      int y = top + quotient(tap, KERNEL_WIDTH) * DILATION_Y;
      int x = left + modulo(tap, KERNEL_WIDTH) * DILATION_X;
      uint4 bits = NO_BITS;
      if (HAS_ONES == 1 && term == CHANNELS * TAPS) {
        bits.x = to_uint(ONE_BITS);
      } else if (is_within(y, IN_HEIGHT) && is_within(x, IN_WIDTH)) {
        bits = load_source(quotient(
            start + channel * SOURCE_CHANNEL + (y * IN_WIDTH + x) * SOURCE_PIXEL, SOURCE_WIDTH));
      }
      units[turn] |= READS == 1 ? bits : placed(bits, i);
    }
  }
#pragma unroll
  for (int turn = 0; turn < TILE; ++turn) {
    int row = first_row + turn * GROUP_Y;
    if (row < BOX_ROWS) store_target(quotient(row * COLUMNS + column, TARGET_WIDTH), units[turn]);
  }
}
