// The matrix product in narrow arithmetic: bytes into 32-bit sums, or f16 into f32 sums.
//
// As in product.cl, a work group is GROUP_X x GROUP_Y x SLICES invocations, each with TILE_ROWS x
// TILE_QUADS quads of sums, and its slices share out the reduction. Nothing is staged. The
// reduction runs over the taps' channels end to end, in units of 16 bytes, and a turn loads
// TURN_STEPS steps before it multiplies any.
//
// Without MATRIX, a step is one unit, and a vector of weights is one word of it for four columns.
// With it, 4 x 8 invocations are a warp and a step is four units, of which each invocation loads
// one. The instruction gives each column of a matrix to two invocations in turn, but takes the
// terms in any order. So with the weights packed to suit, an invocation still ends with whole
// quads.

#include "kernels/engines/product/gpu/product_output.cl"
#include "kernels/engines/product/gpu/product_windows.cl"

#include "kernels/engines/product/gpu/narrow_arithmetic.cl"

#define UNIT_TERMS (8 + 8 * IS_INTEGER)
#define PIECES (UNIT_TERMS / SOURCE_WIDTH)
#define STEP_UNITS (MATRIX == 1 ? 4 : 1)
#define QUAD_VECTORS (MATRIX == 1 ? 2 : 4)  // Of weights, that an invocation loads for a step.
#define SLICE_SIZE (GROUP_X * GROUP_Y)
#define ROW_BLOCKS DIVIDE_UP(ROWS, GROUP_Y * TILE_ROWS)
#define QUAD_BLOCKS DIVIDE_UP(COLUMN_QUADS, GROUP_X * TILE_QUADS)

// A layer's constants are rows of PACKED_QUADS vectors: four for the epilogue, and then the
// weights.
#define LAYER_CONSTANTS ((4 + STEPS * 4 * STEP_UNITS) * PACKED_QUADS)

// Where a piece of a unit lies in a window.
STRUCT(Piece, bool exists; int y; int x; int offset;);

FUNCTION Piece piece_of(int unit, int part, Taps down, Taps across) {
#if CHANNELS % UNIT_TERMS == 0
  int tap = quotient(unit, CHANNELS / UNIT_TERMS);
  int channel = modulo(unit, CHANNELS / UNIT_TERMS) * PIECES + part;
#else
  int tap = quotient(unit * PIECES + part, CHANNELS / SOURCE_WIDTH);
  int channel = modulo(unit * PIECES + part, CHANNELS / SOURCE_WIDTH);
#endif
  int tap_y = KERNEL_HEIGHT > 1 ? quotient(tap, max(across.count, 1)) : 0;
  Piece piece;
  piece.exists = IS_WHOLE == 1 || tap < down.count * across.count;
  piece.y = tap_y * DILATION_Y;
  piece.x = KERNEL_WIDTH > 1 ? (tap - tap_y * across.count) * DILATION_X : 0;
  piece.offset =
      (piece.y * IN_WIDTH + piece.x) * (SOURCE_PIXEL / SOURCE_WIDTH) + channel * SOURCE_CHANNEL;
  return piece;
}

FUNCTION uint4 load_piece(OPERANDS, Window window, Piece piece, uint padding) {
  bool is_inside = piece.exists;
#if IS_PADDED
  is_inside = is_inside && is_within(window.y + piece.y, IN_HEIGHT) &&
              is_within(window.x + piece.x, IN_WIDTH);
#endif
  uint4 bits = load_source_if(is_inside, window.index + piece.offset);
#if IS_INTEGER
  uint other = piece.exists ? padding : STORED_ZEROS;
  if (!is_inside) bits = make_uint4(other, other, other, other);
#endif
  return bits;
}

FUNCTION int packed_quad(int quad_index) {
  return PACKED_QUADS % (GROUP_X * TILE_QUADS) == 0 ? quad_index : modulo(quad_index, PACKED_QUADS);
}

FUNCTION void deliver(OPERANDS, int layer, int row, int quad_index, Sums sums) {
  if (row >= ROWS || quad_index >= COLUMN_QUADS) return;
  int own = OWN_CONSTANTS + layer * LAYER_CONSTANTS + quad_index;
  float4 factors = as_float4(load_constants(own));
  float4 offsets = as_float4(load_constants(own + PACKED_QUADS));
#if IS_INTEGER
  Sums exact = sums - load_constants(own + 2 * PACKED_QUADS) * (input_zero_point(operands) - 128u);
#pragma unroll
  for (int lane = 0; lane < 4; lane += TARGET_WIDTH) {
    int index = target_index(layer, row, quad_index * 4 + lane);
    if (index >= 0 && (COLUMNS % 4 == 0 || quad_index * 4 + lane < COLUMNS)) {
      write_sums(operands, quotient(index, TARGET_WIDTH),
                 make_uint4(word_of(exact, lane), exact.y, exact.z, exact.w),
                 make_float4(lane_of(factors, lane), factors.y, factors.z, factors.w),
                 make_float4(lane_of(offsets, lane), offsets.y, offsets.z, offsets.w));
    }
  }
#else
  write_quad(operands, layer, row, quad_index, sums * factors + offsets);
#endif
}

FUNCTION void run(OPERANDS) {
  int group = GROUP_INDEX;
  int first_quad = modulo(group, QUAD_BLOCKS) * (GROUP_X * TILE_QUADS);
  int first_row = modulo(quotient(group, QUAD_BLOCKS), ROW_BLOCKS) * (GROUP_Y * TILE_ROWS);
  int layer = quotient(group, QUAD_BLOCKS * ROW_BLOCKS);
  int self = modulo(LOCAL_INDEX, GROUP_SIZE);
  int slice = quotient(self, SLICE_SIZE);
  int member = modulo(self, SLICE_SIZE);
#if MATRIX
  int x = modulo(member >> 5, GROUP_X / 4) * 4 + (member & 3);
  int y = quotient(member >> 5, GROUP_X / 4) * 8 + (member >> 2 & 7);
#else
  int x = modulo(member, GROUP_X);
  int y = quotient(member, GROUP_X);
#endif
  Taps down = taps_down(layer);
  Taps across = taps_across(layer);
  int steps = quotient(down.count * across.count * CHANNELS + (STEP_UNITS * UNIT_TERMS - 1),
                       STEP_UNITS * UNIT_TERMS);
  uint padding = stored_padding(operands);

  Window windows[TILE_ROWS];
  Sums sums[TILE_ROWS * TILE_QUADS];
  Leg legs[TILE_ROWS * TILE_QUADS];
  Sums row_sums[TILE_ROWS];
#pragma unroll
  for (int i = 0; i < TILE_ROWS; ++i) {
    windows[i] = window_of(layer, first_row + i * GROUP_Y + y, down, across);
    row_sums[i] = NO_SUMS;
#pragma unroll
    for (int j = 0; j < TILE_QUADS; ++j) {
      sums[i * TILE_QUADS + j] = NO_SUMS;
      legs[i * TILE_QUADS + j] = NO_LEG;
    }
  }
  int own_weights[TILE_QUADS];
#pragma unroll
  for (int j = 0; j < TILE_QUADS; ++j) {
    int quad_index = packed_quad(first_quad + j * GROUP_X + x);
    own_weights[j] = OWN_CONSTANTS + layer * LAYER_CONSTANTS + 4 * PACKED_QUADS +
                     (MATRIX == 1 ? (quad_index >> 2) * 64 + (member & 31) : quad_index);
  }

#pragma unroll 1
  for (int turn = 0; turn < TURNS && turn * (TURN_STEPS * SLICES) < steps; ++turn) {
    uint4 pieces[TURN_STEPS * TILE_ROWS * PIECES];
    uint4 weights[TURN_STEPS * TILE_QUADS * QUAD_VECTORS];
#pragma unroll
    for (int s = 0; s < TURN_STEPS; ++s) {
      int step_index = (turn * SLICES + slice) * TURN_STEPS + s;
      int first = (IS_WHOLE == 1 ? step_index : min(step_index, STEPS - 1)) *
                  (4 * STEP_UNITS * PACKED_QUADS);
#pragma unroll
      for (int k = 0; k < TILE_QUADS * QUAD_VECTORS; ++k) {
        int offset = k % QUAD_VECTORS * (MATRIX == 1 ? 32 : PACKED_QUADS);
        weights[s * TILE_QUADS * QUAD_VECTORS + k] =
            load_constants(own_weights[k / QUAD_VECTORS] + first + offset);
      }
#pragma unroll
      for (int part = 0; part < PIECES; ++part) {
        Piece piece = piece_of(step_index * STEP_UNITS + member % STEP_UNITS, part, down, across);
#pragma unroll
        for (int i = 0; i < TILE_ROWS; ++i) {
          pieces[(s * TILE_ROWS + i) * PIECES + part] =
              load_piece(operands, windows[i], piece, padding);
        }
      }
    }

#pragma unroll
    for (int s = 0; s < TURN_STEPS; ++s) {
      uint4 units[TILE_ROWS];
#pragma unroll
      for (int i = 0; i < TILE_ROWS; ++i) {
        units[i] = NO_BITS;
#pragma unroll
        for (int part = 0; part < PIECES; ++part) {
          units[i] |= narrowed(pieces[(s * TILE_ROWS + i) * PIECES + part], part);
        }
        units[i] ^= make_uint4(STORED_ZEROS, STORED_ZEROS, STORED_ZEROS, STORED_ZEROS);
      }
#if MATRIX
#pragma unroll
      for (int i = 0; i < TILE_ROWS; i += 2) {
#pragma unroll
        for (int j = 0; j < TILE_QUADS; ++j) {
          int k = (s * TILE_QUADS + j) * 2;
          add_matrices(&sums[i * TILE_QUADS + j], &sums[(i + 1) * TILE_QUADS + j], units[i],
                       units[i + 1], weights[k], weights[k + 1]);
        }
        if (IS_ASYMMETRIC == 1)
          add_matrices(&row_sums[i], &row_sums[i + 1], units[i], units[i + 1], ONES, ONES);
      }
#else
#pragma unroll
      for (int k = 0; k < TILE_ROWS * TILE_QUADS; ++k) {
        int w = (s * TILE_QUADS + k % TILE_QUADS) * 4;
        legs[k] = add_unit(legs[k], units[k / TILE_QUADS], weights[w], weights[w + 1],
                           weights[w + 2], weights[w + 3]);
      }
#if IS_ASYMMETRIC
#pragma unroll
      for (int i = 0; i < TILE_ROWS; ++i)
        row_sums[i] = add_unit(row_sums[i], units[i], ONES, ONES, ONES, ONES);
#endif
#endif
    }
#if LEG_TURNS > 0
    if (modulo(turn + 1, LEG_TURNS) == 0) {
#pragma unroll
      for (int k = 0; k < TILE_ROWS * TILE_QUADS; ++k) {
        sums[k] += sums_of(legs[k]);
        legs[k] = NO_LEG;
      }
    }
#endif
  }

#pragma unroll
  for (int j = 0; j < TILE_QUADS; ++j) {
#pragma unroll
    for (int i = 0; i < TILE_ROWS; ++i) {
      Sums total = sums[i * TILE_QUADS + j];
      if (MATRIX == 0) total += sums_of(legs[i * TILE_QUADS + j]);
#if IS_ASYMMETRIC
      int quad_index = packed_quad(first_quad + j * GROUP_X + x);
      total -= row_sums[i] *
               load_constants(OWN_CONSTANTS + layer * LAYER_CONSTANTS + 3 * PACKED_QUADS +
                              quad_index);
#endif
      sums[i * TILE_QUADS + j] = total;
    }
  }

#if SLICES > 1
  // The slices meet ROUND_QUADS quads at a time, and all share the adding.
#define ROUND_ITEMS (ROUND_QUADS * TILE_ROWS * SLICE_SIZE)
#pragma unroll
  for (int first = 0; first < TILE_QUADS; first += ROUND_QUADS) {
    if (first > 0) {
      synchronize();
    }
#pragma unroll
    for (int k = 0; k < TILE_ROWS * ROUND_QUADS; ++k) {
      int i = k / ROUND_QUADS;
      int j = k % ROUND_QUADS;
      int item = ((i * ROUND_QUADS + j) * GROUP_Y + y) * GROUP_X + x;
      uint4 bits = bits_of(sums[i * TILE_QUADS + first + j]);
      SHARED(slice * 4 * ROUND_ITEMS + item) = bits.x;
      SHARED((slice * 4 + 1) * ROUND_ITEMS + item) = bits.y;
      SHARED((slice * 4 + 2) * ROUND_ITEMS + item) = bits.z;
      SHARED((slice * 4 + 3) * ROUND_ITEMS + item) = bits.w;
    }
    synchronize();
#pragma unroll
    for (int k = 0; k < DIVIDE_UP(ROUND_ITEMS, GROUP_SIZE); ++k) {
      int item = self + k * GROUP_SIZE;
      if (item < ROUND_ITEMS) {
        Sums total = NO_SUMS;
#pragma unroll
        for (int other = 0; other < SLICES; ++other) {
          int at = other * 4 * ROUND_ITEMS + item;
          total += as_sums(make_uint4(SHARED(at), SHARED(at + ROUND_ITEMS),
                                      SHARED(at + 2 * ROUND_ITEMS), SHARED(at + 3 * ROUND_ITEMS)));
        }
        int tile = quotient(item, SLICE_SIZE);
        deliver(operands, layer,
                first_row + quotient(tile, ROUND_QUADS) * GROUP_Y +
                    modulo(quotient(item, GROUP_X), GROUP_Y),
                first_quad + (first + modulo(tile, ROUND_QUADS)) * GROUP_X + modulo(item, GROUP_X),
                total);
      }
    }
  }
#else
#pragma unroll
  for (int k = 0; k < TILE_ROWS * TILE_QUADS; ++k) {
    deliver(operands, layer, first_row + k / TILE_QUADS * GROUP_Y + y,
            first_quad + k % TILE_QUADS * GROUP_X + x, sums[k]);
  }
#endif
}
