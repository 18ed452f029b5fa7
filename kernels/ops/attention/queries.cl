// A work group takes four queries of one head, which are the lanes of its vectors, and keeps their
// scores in shared memory. An invocation scores whole keys. For the values, the group is LANES quads
// of features by slices of the keys. `source` has the queries, `second` the keys and `constants` the
// values, and pitches and indices count quads.

#include "kernels/backends/gpu/indices.cl"
#include "kernels/backends/gpu/numbers.cl"
#include "kernels/engines/reduction/gpu/lanes.cl"

#define SLICES (GROUP_SIZE / LANES)
#define QUERY_BLOCKS DIVIDE_UP(QUERIES, 4)
#define FEATURE(i) SHARED(GROUP_SIZE + (i))
#define SCORE(i) SHARED(GROUP_SIZE + 4 * QUADS + (i))

FUNCTION void run(OPERANDS) {
  int self = modulo(LOCAL_INDEX, GROUP_SIZE);
  int first_query = modulo(GROUP_INDEX, QUERY_BLOCKS) * 4;
  int head = modulo(quotient(GROUP_INDEX, QUERY_BLOCKS), HEADS);
  int image_index = quotient(GROUP_INDEX, QUERY_BLOCKS * HEADS);

  if (self < QUADS) {
    float4 rows[4];
#pragma unroll
    for (int i = 0; i < 4; ++i) {
      int token = image_index * QUERIES + min(first_query + i, QUERIES - 1);
      rows[i] = read_source4(token * SOURCE_PITCH + head * QUADS + self);
    }
#pragma unroll
    for (int i = 0; i < 4; ++i) {
      FEATURE(4 * self + i) = make_float4(lane_of(rows[0], i), lane_of(rows[1], i),
                                          lane_of(rows[2], i), lane_of(rows[3], i));
    }
  }
  synchronize();

  float4 largest = ZEROS - 3.0e38f;
  for (int key = self; key < END_KEY; key += GROUP_SIZE) {
    float4 score = ZEROS;
#pragma unroll
    for (int quad_index = 0; quad_index < QUADS; ++quad_index) {
      float4 own =
          read_second4((image_index * KEYS + key) * SECOND_PITCH + head * QUADS + quad_index);
#pragma unroll
      for (int i = 0; i < 4; ++i) score += lane_of(own, i) * FEATURE(4 * quad_index + i);
    }
    score *= as_float(to_uint(SCALE_BITS));
    SCORE(key) = score;
    largest = max(largest, score);
  }
  largest = meet(operands, largest, 0, self, 1, true);

  // The maximum may have dropped a NaN, but its own weight is one too.
  float4 total = ZEROS;
  for (int key = self; key < END_KEY; key += GROUP_SIZE) {
    float4 gap = SCORE(key) - largest;
    float4 weight = make_float4(op_exp(gap.x), op_exp(gap.y), op_exp(gap.z), op_exp(gap.w));
    SCORE(key) = weight;
    total += weight;
  }
  synchronize();
  total = lane_sum(operands, total, 0, self, 1);

  int lane = modulo(self, LANES);
  int slice = quotient(self, LANES);
  float4 sums[4];
#pragma unroll
  for (int i = 0; i < 4; ++i) sums[i] = ZEROS;
  for (int first = slice; first < END_KEY; first += 8 * SLICES) {
#pragma unroll
    for (int turn = 0; turn < 8; ++turn) {
      bool exists = first + turn * SLICES < KEYS;
      int key = min(first + turn * SLICES, KEYS - 1);
      float4 value = read_constants4((image_index * KEYS + key) * CONSTANTS_PITCH + head * QUADS +
                                     min(lane, QUADS - 1));
      float4 weight = SCORE(key);
#pragma unroll
      for (int i = 0; i < 4; ++i) sums[i] += exists ? lane_of(weight, i) * value : ZEROS;
    }
  }
#pragma unroll
  for (int i = 0; i < 4; ++i) {
    synchronize();
    float4 sum = lane_sum(operands, sums[i], lane, slice, LANES);
    if (slice == 0 && lane < QUADS && first_query + i < QUERIES) {
      int token = image_index * QUERIES + first_query + i;
      write_target4((token * HEADS + head) * QUADS + lane, sum * (1.0f / lane_of(total, i)));
    }
  }
}
