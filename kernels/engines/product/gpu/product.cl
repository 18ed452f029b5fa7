// The matrix product that serves gemm, conv, deconv and Winograd.
//
// A work group is GROUP_X x GROUP_Y x SLICES invocations. Each holds TILE_ROWS x TILE_QUADS quads
// of sums in registers, interleaved with its neighbours' so that accesses coalesce. A small product
// fills the device by sharing out its reduction: among the SLICES of a group, which meet in shared
// memory, and among SPLIT groups, which meet in a second dispatch.
//
// With BUFFERS above zero, the group stages each step of the reduction in shared memory, and
// fetches the next step into registers while it multiplies. Without, every invocation reads its own
// factors, which suits devices whose shared memory is only their cache.

#include "kernels/engines/product/gpu/product_output.cl"
#include "kernels/engines/product/gpu/product_input.cl"

#define SLICE_TERMS (STEP / SLICES)
#define SLICE_SIZE (GROUP_X * GROUP_Y)
#define BLOCK_ROWS (GROUP_Y * TILE_ROWS)
#define BLOCK_QUADS (GROUP_X * TILE_QUADS)
#define LINES (LANES * TILE_QUADS)  // The vectors of weights that one term takes.
#define ROW_BLOCKS DIVIDE_UP(ROWS, BLOCK_ROWS)
#define QUAD_BLOCKS DIVIDE_UP(COLUMN_QUADS, BLOCK_QUADS)

// An invocation's rows come in runs of four where it stores them as vectors.
#if TARGET_PLANAR && TARGET_WIDTH == 4 && SPLIT == 1
#define RUN 4
#else
#define RUN 1
#endif

// One staged step: STEP lines of PITCH vectors from the source, and then the weights.
#define SOURCE_ITEMS (BLOCK_ROWS * STEP)
#define WEIGHT_ITEMS (BLOCK_QUADS * STEP * LANES)
#define SOURCE_LOADS DIVIDE_UP(SOURCE_ITEMS, GROUP_SIZE)
#define WEIGHT_LOADS DIVIDE_UP(WEIGHT_ITEMS, GROUP_SIZE)
#define STAGE_SIZE (PITCH * STEP + WEIGHT_ITEMS)

FUNCTION int row_in_block(int y, int i) { return (i / RUN * GROUP_Y + y) * RUN + i % RUN; }

// Gaps keep runs of four rows in different banks.
FUNCTION int slot_of(int row) { return RUN == 4 ? row + (row >> 3) : row; }

// Neighbouring invocations stage neighbours in memory.
FUNCTION int staged_row(int item) {
  return SOURCE_PLANAR == 1 ? modulo(item, BLOCK_ROWS) : quotient(item, STEP);
}
FUNCTION int staged_term(int item) {
  return SOURCE_PLANAR == 1 ? quotient(item, BLOCK_ROWS) : modulo(item, STEP);
}

FUNCTION bool is_staged(int self, int first_item, int items) {
  return first_item + GROUP_SIZE <= items || self < items - first_item;
}

FUNCTION void deliver(OPERANDS, int part, int layer, int row, int quad_index, float4 sums) {
  if (row >= ROWS || quad_index >= COLUMN_QUADS) return;
#if SPLIT > 1
  write_target4(partial_index(part, layer, row, quad_index), sums);
#else
  write_quad(operands, layer, row, quad_index, sums);
#endif
}

FUNCTION void run(OPERANDS) {
  int group = GROUP_INDEX;
  int first_quad = modulo(group, QUAD_BLOCKS) * BLOCK_QUADS;
  int first_row = modulo(quotient(group, QUAD_BLOCKS), ROW_BLOCKS) * BLOCK_ROWS;
  int layer = modulo(quotient(group, QUAD_BLOCKS * ROW_BLOCKS), LAYERS);
  int part = SPLIT == 1 ? 0 : quotient(group, QUAD_BLOCKS * ROW_BLOCKS * LAYERS);

  // Invocations run along the target's inner axis. They go in squares of 2 x 2 when they read
  // shared memory, which then serves a pair of them at the cost of one.
  int self = modulo(LOCAL_INDEX, GROUP_SIZE);
  int slice = quotient(self, SLICE_SIZE);
  int member = modulo(self, SLICE_SIZE);
  int inner_size = TARGET_PLANAR == 1 ? GROUP_Y : GROUP_X;
#if BUFFERS > 0 && GROUP_X > 1 && GROUP_Y > 1
  int inner = modulo(member >> 2, inner_size / 2) * 2 + (member & 1);
  int outer = quotient(member >> 2, inner_size / 2) * 2 + (member >> 1 & 1);
#else
  int inner = modulo(member, inner_size);
  int outer = quotient(member, inner_size);
#endif
  int x = TARGET_PLANAR == 1 ? outer : inner;
  int y = TARGET_PLANAR == 1 ? inner : outer;

  Taps down = taps_down(layer);
  Taps across = taps_across(layer);
  int steps = quotient(down.count * across.count * CHANNEL_QUADS + STEP - 1, STEP);
  int first_step = part * PART_STEPS;
  int end_step = min(first_step + PART_STEPS, steps);

  float4 sums[TILE_ROWS * TILE_QUADS];
#pragma unroll
  for (int j = 0; j < TILE_QUADS; ++j) {
    float4 start = ZEROS;
    if (part == 0 && slice == 0) start = read_bias(operands, layer, first_quad + j * GROUP_X + x);
#pragma unroll
    for (int i = 0; i < TILE_ROWS; ++i) sums[i * TILE_QUADS + j] = start;
  }

  // A residual that is only added is loaded here, all at once, and not before each store.
#ifdef STARTS_AT_RESIDUAL
  if (part == 0 && slice == 0) {
#pragma unroll
    for (int i = 0; i < TILE_ROWS * TILE_QUADS; ++i) {
      int row = min(first_row + row_in_block(y, i / TILE_QUADS), ROWS - 1);
      int quad_index = clamped_quad(first_quad + i % TILE_QUADS * GROUP_X + x);
      sums[i] += read_second4(target_index(layer, row, quad_index * 4) >> 2);
    }
  }
#endif

  // A very long sum is set aside every LEG_STEPS, before it dwarfs its terms and drifts.
#if LEG_STEPS > 0
  float4 totals[TILE_ROWS * TILE_QUADS];
#pragma unroll
  for (int i = 0; i < TILE_ROWS * TILE_QUADS; ++i) totals[i] = ZEROS;
#endif

#if BUFFERS > 0
  // An invocation stages every GROUP_SIZE-th item. Sizes are powers of two, so an item's place is
  // the invocation's own plus a literal. GLSL compilers don't find that for themselves.
  int own_row = staged_row(self);
  int own_term = staged_term(self);
  int own_line = quotient(self, BLOCK_QUADS);
  int own_index = own_line * COLUMN_QUADS + clamped_quad(first_quad + modulo(self, BLOCK_QUADS));
  int own_slot = own_term * PITCH + slot_of(own_row);
  int own_factors = slice * (SLICE_TERMS * PITCH) + slot_of(y * RUN);
  int own_weights = PITCH * STEP + slice * (SLICE_TERMS * LANES * BLOCK_QUADS) + x;
  Window windows[SOURCE_LOADS];
  uint4 next_source[SOURCE_LOADS];
  uint4 next_weights[WEIGHT_LOADS];
#pragma unroll
  for (int i = 0; i < SOURCE_LOADS; ++i) {
    windows[i] = window_of(layer, first_row + own_row + staged_row(i * GROUP_SIZE), down, across);
    if (IS_ALIGNED) windows[i].index += own_term * QUAD_STRIDE;
  }

  // Each turn stages the step before, fetches this one, and multiplies the step before.
#pragma unroll 1
  for (int turn = first_step; turn <= end_step; ++turn) {
    int stage = BUFFERS == 2 ? (turn & 1) * STAGE_SIZE : 0;
    if (turn > first_step) {
#pragma unroll
      for (int i = 0; i < SOURCE_LOADS; ++i) {
        int item = i * GROUP_SIZE;
        if (is_staged(self, item, SOURCE_ITEMS)) {
          SHARED(stage + own_slot + (staged_term(item) * PITCH + slot_of(staged_row(item)))) =
              decode_term(next_source[i]);
        }
      }
#pragma unroll
      for (int i = 0; i < WEIGHT_LOADS; ++i) {
        int item = i * GROUP_SIZE;
        if (is_staged(self, item, WEIGHT_ITEMS)) {
          SHARED(stage + self + (PITCH * STEP + item)) = decode_weights(next_weights[i]);
        }
      }
    }
    synchronize();

    if (turn < end_step) {
#pragma unroll
      for (int i = 0; i < SOURCE_LOADS; ++i) {
        int item = i * GROUP_SIZE;
        if (is_staged(self, item, SOURCE_ITEMS)) {
          int offset = (IS_ALIGNED ? 0 : own_term) + staged_term(item);
          Term term = term_of(layer, turn, offset, down, across);
          next_source[i] = load_term(operands, windows[i], term);
        }
      }
#pragma unroll
      for (int i = 0; i < WEIGHT_LOADS; ++i) {
        int item = i * GROUP_SIZE;
        if (is_staged(self, item, WEIGHT_ITEMS)) {
          next_weights[i] = load_line(operands, layer, turn, own_line, own_index,
                                      item / BLOCK_QUADS, down, across);
        }
      }
    }

    if (turn > first_step) {
      // Mesa unrolls a loop of any size if it runs along the whole of an array.
      int places[SLICE_TERMS];
#pragma unroll
      for (int term = 0; term < SLICE_TERMS; ++term) {
        places[term] = stage + own_factors + term * PITCH;
      }
#pragma unroll
      for (int term = 0; term < SLICE_TERMS; ++term) {
        float4 weights[LINES];
#pragma unroll
        for (int k = 0; k < LINES; ++k) {
          int line = term * LANES + k / TILE_QUADS;
          int place = line * BLOCK_QUADS + k % TILE_QUADS * GROUP_X;
          weights[k] = SHARED(stage + own_weights + place);
        }
        float4 factors[TILE_ROWS];
#pragma unroll
        for (int i = 0; i < TILE_ROWS; ++i) {
          factors[i] = SHARED(places[term] + slot_of(row_in_block(0, i)));
#pragma unroll
          for (int k = 0; k < LINES; ++k) {
            sums[i * TILE_QUADS + k % TILE_QUADS] += lane_of(factors[i], k / TILE_QUADS) * weights[k];
          }
        }
      }
    }
#if BUFFERS == 1
    synchronize();
#endif
#else
  Window windows[TILE_ROWS];
#pragma unroll
  for (int i = 0; i < TILE_ROWS; ++i) {
    windows[i] = window_of(layer, first_row + row_in_block(y, i), down, across);
  }
#if STEP == 1
  Term term = term_of(layer, first_step, 0, down, across);
  term.exists = true;
#endif
#pragma unroll 1
  for (int turn = first_step; turn < end_step; ++turn) {
#pragma unroll
    for (int offset = 0; offset < SLICE_TERMS; ++offset) {
#if STEP > 1
      Term term = term_of(layer, turn, offset * SLICES + slice, down, across);
#endif
      float4 factors[TILE_ROWS];
#pragma unroll
      for (int i = 0; i < TILE_ROWS; ++i) {
        factors[i] = decode_term(load_term(operands, windows[i], term));
      }
      int places[LINES];
#pragma unroll
      for (int line = 0; line < LINES; ++line) {
        int quad_index = clamped_quad(first_quad + line % TILE_QUADS * GROUP_X + x);
        places[line] = term.weights + quad_index + line / TILE_QUADS * COLUMN_QUADS;
      }
#pragma unroll
      for (int line = 0; line < LINES; ++line) {
        float4 weights = decode_weights(load_weights(operands, term.exists, places[line]));
#pragma unroll
        for (int i = 0; i < TILE_ROWS; ++i) {
          sums[i * TILE_QUADS + line % TILE_QUADS] +=
              lane_of(factors[i], line / TILE_QUADS) * weights;
        }
      }
#if STEP == 1
      term = term_after(term, across);
#endif
    }
#endif
#if LEG_STEPS > 0
    if (modulo(turn, LEG_STEPS) == 0) {
#pragma unroll
      for (int i = 0; i < TILE_ROWS * TILE_QUADS; ++i) {
        totals[i] += sums[i];
        sums[i] = ZEROS;
      }
    }
#endif
  }
#if LEG_STEPS > 0
#pragma unroll
  for (int i = 0; i < TILE_ROWS * TILE_QUADS; ++i) sums[i] += totals[i];
#endif

#if SLICES > 1
  // The slices meet ROUND_ROWS rows of one quad at a time, and all share the adding.
#define ROUND_ITEMS (ROUND_ROWS * SLICE_SIZE)
#define ROUND_HEIGHT (ROUND_ROWS * GROUP_Y)
#pragma unroll
  for (int turn = 0; turn < TILE_ROWS / ROUND_ROWS * TILE_QUADS; ++turn) {
    int first = turn / TILE_QUADS * ROUND_ROWS;
    int j = turn % TILE_QUADS;
    synchronize();
#pragma unroll
    for (int i = 0; i < ROUND_ROWS; ++i) {
      int row = i * GROUP_Y + y;
      int item = TARGET_PLANAR == 1 ? x * ROUND_HEIGHT + row : row * GROUP_X + x;
      SHARED(slice * ROUND_ITEMS + item) = sums[(first + i) * TILE_QUADS + j];
    }
    synchronize();
#pragma unroll
    for (int i = 0; i < DIVIDE_UP(ROUND_ROWS, SLICES); ++i) {
      int item = self + i * GROUP_SIZE;
      if (item < ROUND_ITEMS) {
        float4 total = ZEROS;
#pragma unroll
        for (int other = 0; other < SLICES; ++other) total += SHARED(other * ROUND_ITEMS + item);
        int row = TARGET_PLANAR == 1 ? modulo(item, ROUND_HEIGHT) : quotient(item, GROUP_X);
        int quad_index = TARGET_PLANAR == 1 ? quotient(item, ROUND_HEIGHT) : modulo(item, GROUP_X);
        deliver(operands, part, layer, first_row + first * GROUP_Y + row,
                first_quad + j * GROUP_X + quad_index, total);
      }
    }
  }
#elif RUN == 4
#pragma unroll
  for (int turn = 0; turn < TILE_ROWS / 4 * TILE_QUADS; ++turn) {
    int first = turn / TILE_QUADS * 4;
    int j = turn % TILE_QUADS;
    int row = first_row + row_in_block(y, first);
    int quad_index = first_quad + j * GROUP_X + x;
    if (row < ROWS && quad_index < COLUMN_QUADS) {
      float4 values[4];
#pragma unroll
      for (int i = 0; i < 4; ++i) values[i] = sums[(first + i) * TILE_QUADS + j];
#pragma unroll
      for (int lane = 0; lane < 4; ++lane) {
        if (COLUMNS % 4 == 0 || quad_index * 4 + lane < COLUMNS) {
          write_output4(target_index(layer, row, quad_index * 4 + lane) >> 2,
                        make_float4(lane_of(values[0], lane), lane_of(values[1], lane),
                                    lane_of(values[2], lane), lane_of(values[3], lane)));
        }
      }
    }
  }
#else
#pragma unroll
  for (int i = 0; i < TILE_ROWS * TILE_QUADS; ++i) {
    deliver(operands, part, layer, first_row + row_in_block(y, i / TILE_QUADS),
            first_quad + i % TILE_QUADS * GROUP_X + x, sums[i]);
  }
#endif
}
