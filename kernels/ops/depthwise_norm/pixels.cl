// A team of QUADS invocations makes TILE neighbouring pixels of a row, each four channels of them.
// The team then meets in shared memory twice: for the pixels' means, and for their variances about
// those. The constants are a row of channels for each tap, and for the bias, scales and shifts.

#include "kernels/backends/gpu/indices.cl"
#include "kernels/backends/gpu/numbers.cl"

#define TAPS (KERNEL_HEIGHT * KERNEL_WIDTH)
#define PATCH_WIDTH ((TILE - 1) * STRIDE_X + (KERNEL_WIDTH - 1) * DILATION_X + 1)
#define TILES_X DIVIDE_UP(OUT_WIDTH, TILE)
#define FAN (QUADS < 8 ? QUADS : 8)

// Of four numbers, each over the team and its channels. `first` is the team's place in shared memory.
FUNCTION float4 team_means(OPERANDS, float4 own, int first, int quad_index) {
  SHARED(first + quad_index) = own;
  synchronize();
  if (quad_index < FAN) {
#pragma unroll
    for (int i = FAN; i < QUADS; i += FAN) {
      if (i + FAN <= QUADS || quad_index + i < QUADS) own += SHARED(first + quad_index + i);
    }
    SHARED(first + quad_index) = own;
  }
  synchronize();
  float4 sum = ZEROS;
#pragma unroll
  for (int i = 0; i < FAN; ++i) sum += SHARED(first + i);
  return sum * (0.25f / to_float(QUADS));
}

FUNCTION float total_of(float4 values) { return (values.x + values.y) + (values.z + values.w); }

FUNCTION void run(OPERANDS) {
  int self = modulo(LOCAL_INDEX, GROUP_SIZE);
  int quad_index = modulo(self, QUADS);
  int own = GROUP_INDEX * (GROUP_SIZE / QUADS) + quotient(self, QUADS);
  int tile = min(own, TILES - 1);  // All must reach the barriers.
  int line = quotient(tile, TILES_X);
  int left = modulo(tile, TILES_X) * TILE;
  int in_top = modulo(line, OUT_HEIGHT) * STRIDE_Y - PAD_TOP;
  int in_left = left * STRIDE_X - PAD_LEFT;
  int corner =
      ((quotient(line, OUT_HEIGHT) * IN_HEIGHT + in_top) * IN_WIDTH + in_left) * QUADS + quad_index;

  float4 bias = read_constants4(TAPS * QUADS + quad_index);
  float4 scales = read_constants4((TAPS + 1) * QUADS + quad_index);
  float4 shifts = read_constants4((TAPS + 2) * QUADS + quad_index);
  float4 sums[4];
#pragma unroll
  for (int i = 0; i < 4; ++i) sums[i] = i < TILE ? bias : ZEROS;
#pragma unroll
  for (int y = 0; y < KERNEL_HEIGHT; ++y) {
    bool has_row = is_within(in_top + y * DILATION_Y, IN_HEIGHT);
    float4 row[PATCH_WIDTH];
#pragma unroll
    for (int x = 0; x < PATCH_WIDTH; ++x) {
      row[x] = read_source4_if(has_row && is_within(in_left + x, IN_WIDTH),
                               corner + (y * DILATION_Y * IN_WIDTH + x) * QUADS);
    }
#pragma unroll
    for (int x = 0; x < KERNEL_WIDTH; ++x) {
      float4 weights = read_constants4((y * KERNEL_WIDTH + x) * QUADS + quad_index);
#pragma unroll
      for (int i = 0; i < TILE; ++i) sums[i] += row[i * STRIDE_X + x * DILATION_X] * weights;
    }
  }

  float4 totals =
      make_float4(total_of(sums[0]), total_of(sums[1]), total_of(sums[2]), total_of(sums[3]));
  float4 means = team_means(operands, totals, self - quad_index, quad_index);
#pragma unroll
  for (int i = 0; i < TILE; ++i) sums[i] -= lane_of(means, i);
  totals = make_float4(total_of(sums[0] * sums[0]), total_of(sums[1] * sums[1]),
                       total_of(sums[2] * sums[2]), total_of(sums[3] * sums[3]));
  float4 variances = team_means(operands, totals, GROUP_SIZE + self - quad_index, quad_index);
#pragma unroll
  for (int i = 0; i < TILE; ++i) {
    float factor = 1.0f / sqrt(lane_of(variances, i) + as_float(to_uint(EPSILON_BITS)));
    if (own < TILES && left + i < OUT_WIDTH) {
      write_output4((line * OUT_WIDTH + left + i) * QUADS + quad_index,
                    sums[i] * factor * scales + shifts);
    }
  }
}
