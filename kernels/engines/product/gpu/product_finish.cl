// Adds up the parts of a split reduction, in a fixed order. One invocation takes one quad.

#include "kernels/engines/product/gpu/product_output.cl"

FUNCTION void run(OPERANDS) {
  int index = GLOBAL_INDEX;
  if (index >= LAYERS * ROWS * COLUMN_QUADS) return;
  int layer = quotient(index, ROWS * COLUMN_QUADS);
  int place = modulo(index, ROWS * COLUMN_QUADS);
  int row = TARGET_PLANAR == 1 ? modulo(place, ROWS) : quotient(place, COLUMN_QUADS);
  int quad_index = TARGET_PLANAR == 1 ? quotient(place, ROWS) : modulo(place, COLUMN_QUADS);
  float4 sums = ZEROS;
#pragma unroll
  for (int part = 0; part < SPLIT; ++part) {
    sums += read_source4(part * (LAYERS * ROWS * COLUMN_QUADS) + index);
  }
  write_quad(operands, layer, row, quad_index, sums);
}
