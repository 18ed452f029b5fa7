// A square filter over an image whose edges repeat. An invocation makes a tile of pixels, from the
// image itself or from its group's copy of the part that they cover.
#define SIDE (2 * RADIUS + 1)
#define BLOCK_X (GROUP_X * TILE_X)
#define BLOCK_Y (GROUP_Y * TILE_Y)
#define PIXEL(y, x) image[clamp(y, 0, HEIGHT - 1) * WIDTH + clamp(x, 0, WIDTH - 1)]

__kernel void blur(__global const float* restrict image, __constant float* taps,
                   __global float* restrict blurred) {
  const int left = get_group_id(0) * BLOCK_X;
  const int top = get_group_id(1) * BLOCK_Y;
  const int own_x = get_local_id(0);
  const int own_y = get_local_id(1);

#if STAGED
  __local float block[BLOCK_Y + 2 * RADIUS][BLOCK_X + 2 * RADIUS];
  for (int y = own_y; y < BLOCK_Y + 2 * RADIUS; y += GROUP_Y) {
    for (int x = own_x; x < BLOCK_X + 2 * RADIUS; x += GROUP_X) {
      block[y][x] = PIXEL(top + y - RADIUS, left + x - RADIUS);
    }
  }
  barrier(CLK_LOCAL_MEM_FENCE);
#define READ(y, x) block[y][x]
#else
#define READ(y, x) PIXEL(top + (y) - RADIUS, left + (x) - RADIUS)
#endif

  float sums[TILE_Y * TILE_X] = {0};
#if UNROLLED
#pragma unroll
#else
#pragma unroll 1
#endif
  for (int across = 0; across < SIDE; ++across) {
#pragma unroll
    for (int down = 0; down < SIDE; ++down) {
#pragma unroll
      for (int i = 0; i < TILE_Y * TILE_X; ++i) {
        sums[i] += taps[down * SIDE + across] *
                   READ(own_y * TILE_Y + i / TILE_X + down, own_x + i % TILE_X * GROUP_X + across);
      }
    }
  }
#pragma unroll
  for (int i = 0; i < TILE_Y * TILE_X; ++i) {
    const int y = top + own_y * TILE_Y + i / TILE_X;
    const int x = left + own_x + i % TILE_X * GROUP_X;
    if (y < HEIGHT && x < WIDTH) blurred[y * WIDTH + x] = sums[i];
  }
}
