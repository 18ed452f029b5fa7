// Both launches of a squeeze-and-excite. A work group takes a block of one image: LANES quads of
// channels, over PART_PIXELS pixels, which its SLICES share out.
//
// The first product is linear, so the first launch can apply it to each block's share of the means
// and leave a share of the hidden sums. In the second every group adds those up for itself, in a
// fixed order, and then needs only its own channels' gates.
//
// The constants are quads. The first launch has a row of hidden units for each channel. The second
// has the hidden bias, the gates' bias, and a row of channels for each hidden unit.

#include "kernels/backends/gpu/indices.cl"
#include "kernels/backends/gpu/numbers.cl"
#include "kernels/engines/reduction/gpu/lanes.cl"

#define SLICES (GROUP_SIZE / LANES)
#define HIDDEN_SLICES (GROUP_SIZE / HIDDEN_LANES)
#define CHANNEL_QUADS DIVIDE_UP(CHANNELS, 4)
#define HIDDEN_QUADS DIVIDE_UP(HIDDEN, 4)
#define QUAD_BLOCKS DIVIDE_UP(CHANNEL_QUADS, LANES)
#define BLOCKS (QUAD_BLOCKS * DIVIDE_UP(PIXELS, PART_PIXELS))
#define STEPS DIVIDE_UP(PART_PIXELS, SLICES)
#define BATCH (STEPS < 8 ? STEPS : 8)  // Steps whose loads are all in flight at once.

// Shared memory has a place for each invocation, and then what a stage hands to the next. Each number
// fills a vector, so that no reader has to branch for its lane.
#define HANDED(i) SHARED(GROUP_SIZE + (i))

FUNCTION void hand_on(OPERANDS, int quad_index, float4 values) {
#pragma unroll
  for (int i = 0; i < 4; ++i) HANDED(4 * quad_index + i) = ZEROS + lane_of(values, i);
}

// In elements.
FUNCTION int element_of(int image_index, int pixel, int channel) {
  return image_index * (CHANNELS * PIXELS) +
         (PLANAR == 1 ? channel * PIXELS + pixel : pixel * CHANNELS + channel);
}

// Zeros where there is no such pixel or channel.
FUNCTION float4 read_quad(OPERANDS, bool exists, int image_index, int pixel, int quad_index) {
  int first = element_of(image_index, pixel, quad_index * 4);
#if SOURCE_WIDTH == 4
  return read_source4_if(exists && quad_index < CHANNEL_QUADS, first >> 2);
#else
  float values[4];
#pragma unroll
  for (int i = 0; i < 4; ++i) {
    values[i] =
        read_source_if(exists && quad_index * 4 + i < CHANNELS, first + element_of(0, 0, i));
  }
  return make_float4(values[0], values[1], values[2], values[3]);
#endif
}

#if !IS_SQUEEZE
FUNCTION float hidden_of(float x) { return INNER; }
FUNCTION float gate_of(float x) { return GATE; }

FUNCTION void write_quad(OPERANDS, int image_index, int pixel, int quad_index, float4 values) {
  int first = element_of(image_index, pixel, quad_index * 4);
#if TARGET_WIDTH == 4
  if (quad_index < CHANNEL_QUADS) write_target4(first >> 2, values);
#else
#pragma unroll
  for (int i = 0; i < 4; ++i) {
    if (quad_index * 4 + i < CHANNELS) {
      write_target(first + element_of(0, 0, i), lane_of(values, i));
    }
  }
#endif
}
#endif

FUNCTION void run(OPERANDS) {
  int image_index = quotient(GROUP_INDEX, BLOCKS);
  int block = modulo(GROUP_INDEX, BLOCKS);
  int self = modulo(LOCAL_INDEX, GROUP_SIZE);
  int lane = PLANAR == 1 ? quotient(self, SLICES) : modulo(self, LANES);
  int slice = PLANAR == 1 ? modulo(self, SLICES) : quotient(self, LANES);
  int hidden_lane = modulo(self, HIDDEN_LANES);
  int hidden_slice = quotient(self, HIDDEN_LANES);
  int first_quad = modulo(block, QUAD_BLOCKS) * LANES;
  int first_pixel = quotient(block, QUAD_BLOCKS) * PART_PIXELS;
  int end_pixel = min(first_pixel + PART_PIXELS, PIXELS);
  int quad_index = first_quad + lane;

#if IS_SQUEEZE
  float4 total = ZEROS;
#pragma unroll 1
  for (int turn = 0; turn < TURNS; ++turn) {
    float4 leg = ZEROS;
#pragma unroll
    for (int i = 0; i < BATCH; ++i) {
      int pixel = first_pixel + (turn * BATCH + i) * SLICES + slice;
      leg += read_quad(operands, pixel < end_pixel, image_index, pixel, quad_index);
    }
    total += leg;
  }
  total = lane_sum(operands, total, lane, slice, LANES);
  if (slice == 0) hand_on(operands, lane, total * (1.0f / to_float(PIXELS)));

#pragma unroll
  for (int first = 0; first < HIDDEN_QUADS; first += HIDDEN_LANES) {
    synchronize();
    int unit = min(first + hidden_lane, HIDDEN_QUADS - 1);
    float4 sum = ZEROS;
#pragma unroll
    for (int i = 0; i < DIVIDE_UP(4 * LANES, HIDDEN_SLICES); ++i) {
      int own = i * HIDDEN_SLICES + hidden_slice;
      int channel = first_quad * 4 + own;
      float4 mean = HANDED(min(own, 4 * LANES - 1));
      float4 product = mean * read_constants4(min(channel, CHANNELS - 1) * HIDDEN_QUADS + unit);
      sum += own < 4 * LANES && channel < CHANNELS ? product : ZEROS;
    }
    sum = lane_sum(operands, sum, hidden_lane, hidden_slice, HIDDEN_LANES);
    if (hidden_slice == 0 && first + hidden_lane < HIDDEN_QUADS) {
      write_target4(GROUP_INDEX * HIDDEN_QUADS + unit, sum);
    }
  }
#else
#pragma unroll
  for (int first = 0; first < HIDDEN_QUADS; first += HIDDEN_LANES) {
    int unit = min(first + hidden_lane, HIDDEN_QUADS - 1);
    float4 bias = read_constants4(unit);
    float4 sum = ZEROS;
#pragma unroll
    for (int i = 0; i < BLOCKS; i += HIDDEN_SLICES) {
      int other = image_index * BLOCKS + min(i + hidden_slice, BLOCKS - 1);
      float4 share = read_second4(other * HIDDEN_QUADS + unit);
      sum += i + hidden_slice < BLOCKS ? share : ZEROS;
    }
    sum = bias + lane_sum(operands, sum, hidden_lane, hidden_slice, HIDDEN_LANES);
    if (hidden_slice == 0 && first + hidden_lane < HIDDEN_QUADS) {
      hand_on(operands, unit,
              make_float4(hidden_of(sum.x), hidden_of(sum.y), hidden_of(sum.z), hidden_of(sum.w)));
    }
    synchronize();
  }

  int column = HIDDEN_QUADS + min(quad_index, CHANNEL_QUADS - 1);
  float4 gates = slice == 0 ? read_constants4(column) : ZEROS;
#pragma unroll
  for (int i = 0; i < HIDDEN; i += SLICES) {
    int unit = min(i + slice, HIDDEN - 1);
    float4 weights = read_constants4((unit + 1) * CHANNEL_QUADS + column);
    float4 product = HANDED(unit) * weights;
    gates += i + slice < HIDDEN ? product : ZEROS;
  }
  gates = lane_sum(operands, gates, lane, slice, LANES);
  gates = make_float4(gate_of(gates.x), gate_of(gates.y), gate_of(gates.z), gate_of(gates.w));

#pragma unroll 1
  for (int turn = 0; turn < TURNS; ++turn) {
    float4 values[8];
#pragma unroll
    for (int i = 0; i < BATCH; ++i) {
      int pixel = first_pixel + (turn * BATCH + i) * SLICES + slice;
      values[i] = read_quad(operands, pixel < end_pixel, image_index, pixel, quad_index);
    }
#pragma unroll
    for (int i = 0; i < BATCH; ++i) {
      int pixel = first_pixel + (turn * BATCH + i) * SLICES + slice;
      if (pixel < end_pixel) {
        write_quad(operands, image_index, pixel, quad_index, values[i] * gates);
      }
    }
  }
#endif
}
