// A star-shaped stencil over a cube with a margin.
#define WHOLE (SIDE + 2 * RADIUS)

__kernel void stencil(__global const float* restrict field, __global float* restrict next) {
  const int left = get_global_id(0) * TILE_X;
  const int top = get_global_id(1) * TILE_Y;
  const int front = get_global_id(2) * TILE_Z;
  if (left >= SIDE || top >= SIDE || front >= SIDE) return;
  field += ((front + RADIUS) * WHOLE + top + RADIUS) * WHOLE + left + RADIUS;
#pragma unroll
  for (int i = 0; i < TILE_X * TILE_Y * TILE_Z; ++i) {
    const int x = i % TILE_X, y = i / TILE_X % TILE_Y, z = i / (TILE_X * TILE_Y);
    const int at = (z * WHOLE + y) * WHOLE + x;
    float sum = field[at];
#pragma unroll
    for (int r = 1; r <= RADIUS; ++r) {
      sum += (field[at - r] + field[at + r] + field[at - r * WHOLE] + field[at + r * WHOLE] +
              field[at - r * WHOLE * WHOLE] + field[at + r * WHOLE * WHOLE]) * (0.5f / r);
    }
    next[((front + z) * SIDE + top + y) * SIDE + left + x] = sum;
  }
}
