// c = a * b, for row-major matrices of M x K and K x N. A group stages DEPTH columns of a and rows of
// b at a time, and each invocation keeps a tile of c in its registers.
#define GROUP (GROUP_X * GROUP_Y)
#define ROWS (GROUP_Y * TILE_Y)
#define COLUMNS (GROUP_X * TILE_X)

__kernel __attribute__((reqd_work_group_size(GROUP_X, GROUP_Y, 1))) void gemm(
    __global const float* restrict a, __global const float* restrict b, __global float* restrict c) {
  __local float own_a[DEPTH][ROWS + PADDING];
  __local float own_b[DEPTH][COLUMNS];
  const int x = get_local_id(0);
  const int y = get_local_id(1);
  a += get_group_id(1) * ROWS * K;
  b += get_group_id(0) * COLUMNS;
  c += get_group_id(1) * ROWS * N + get_group_id(0) * COLUMNS;

  float sums[TILE_Y * TILE_X] = {0};
  for (int first = 0; first < K; first += DEPTH) {
    for (int i = y * GROUP_X + x; i < ROWS * DEPTH; i += GROUP) {
      own_a[i % DEPTH][i / DEPTH] = a[i / DEPTH * K + first + i % DEPTH];
    }
    for (int i = y * GROUP_X + x; i < DEPTH * COLUMNS; i += GROUP) {
      own_b[i / COLUMNS][i % COLUMNS] = b[(first + i / COLUMNS) * N + i % COLUMNS];
    }
    barrier(CLK_LOCAL_MEM_FENCE);
#pragma unroll 8
    for (int k = 0; k < DEPTH; ++k) {
#pragma unroll
      for (int i = 0; i < TILE_Y * TILE_X; ++i) {
        sums[i] += own_a[k][y * TILE_Y + i / TILE_X] * own_b[k][x + i % TILE_X * GROUP_X];
      }
    }
    barrier(CLK_LOCAL_MEM_FENCE);
  }
#pragma unroll
  for (int i = 0; i < TILE_Y * TILE_X; ++i) {
    c[(y * TILE_Y + i / TILE_X) * N + x + i % TILE_X * GROUP_X] = sums[i];
  }
}
