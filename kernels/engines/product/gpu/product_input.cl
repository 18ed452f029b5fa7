// Where the factors of a matrix product come from. The reduction runs over taps and then channels,
// and a term is four channels of one tap. No matrix of patches is ever stored.

#include "kernels/engines/product/gpu/product_windows.cl"

#define CHANNEL_QUADS DIVIDE_UP(CHANNELS, 4)
#if CHANNELS < 4
#define LANES CHANNELS
#else
#define LANES 4
#endif
#define QUAD_STRIDE (4 * SOURCE_CHANNEL / SOURCE_WIDTH)
#define PIXEL_STRIDE (SOURCE_PIXEL / SOURCE_WIDTH)
#define TERM_WEIGHTS (LANES * COLUMN_QUADS)

// Whether every step lies in one tap, and has all its channels.
#define IS_ALIGNED (CHANNELS % (4 * STEP) == 0)

// A term's place in a window, among the channels and in the source, and its first quad of weights.
STRUCT(Term, bool exists; int y; int x; int quad_index; int index; int weights;);

// The term at `offset` within a step of STEP terms.
FUNCTION Term term_of(int layer, int step_index, int offset, Taps down, Taps across) {
  Term term;
#if KERNEL_HEIGHT * KERNEL_WIDTH == 1 && !BY_PHASE
  int tap = 0;
  term.quad_index = step_index * STEP + offset;
  term.exists = IS_ALIGNED || term.quad_index < CHANNEL_QUADS;
#elif IS_ALIGNED
  int tap = quotient(step_index, CHANNEL_QUADS / STEP);
  term.quad_index = modulo(step_index, CHANNEL_QUADS / STEP) * STEP + offset;
  term.exists = true;
#else
  int tap = quotient(step_index * STEP + offset, CHANNEL_QUADS);
  term.quad_index = modulo(step_index * STEP + offset, CHANNEL_QUADS);
  term.exists = tap < down.count * across.count;
#endif
#if BY_PHASE && DIVIDE_UP(KERNEL_WIDTH, TAP_STEP_X) <= 2
  int tap_y = across.count == 2 ? tap >> 1 : tap;  // Spares a division by a variable.
#elif KERNEL_HEIGHT > 1
  int tap_y = quotient(tap, max(across.count, 1));  // A phase may have no taps.
#else
  int tap_y = 0;
#endif
  int tap_x = KERNEL_WIDTH > 1 ? tap - tap_y * across.count : 0;
  term.y = tap_y * DILATION_Y;
  term.x = tap_x * DILATION_X;
  int weight_tap = (quotient(layer, PHASES) * KERNEL_HEIGHT + down.first + tap_y * TAP_STEP_Y) *
                       KERNEL_WIDTH + across.first + tap_x * TAP_STEP_X;
  term.index = (term.y * IN_WIDTH + term.x) * PIXEL_STRIDE + term.quad_index * QUAD_STRIDE;
  term.weights = (weight_tap * CHANNEL_QUADS + term.quad_index) * TERM_WEIGHTS;
  return term;
}

// By additions alone: an Adreno takes three instructions to multiply, and dozens to divide.
FUNCTION Term term_after(Term term, Taps across) {
  term.quad_index += 1;
  term.index += QUAD_STRIDE;
  term.weights += TERM_WEIGHTS;
#if KERNEL_HEIGHT * KERNEL_WIDTH > 1
  if (CHANNEL_QUADS == 1 || term.quad_index == CHANNEL_QUADS) {
    term.quad_index = 0;
    term.x += DILATION_X;
    term.index += DILATION_X * PIXEL_STRIDE - CHANNEL_QUADS * QUAD_STRIDE;
    term.weights += (TAP_STEP_X - 1) * CHANNEL_QUADS * TERM_WEIGHTS;
  }
  if (term.x == across.count * DILATION_X) {
    term.x = 0;
    term.y += DILATION_Y;
    term.index += (DILATION_Y * IN_WIDTH - across.count * DILATION_X) * PIXEL_STRIDE;
    term.weights +=
        (TAP_STEP_Y * KERNEL_WIDTH - across.count * TAP_STEP_X) * CHANNEL_QUADS * TERM_WEIGHTS;
  }
#endif
  return term;
}

// Loads give bits, so that converting them need not wait for memory until they are used.
FUNCTION uint4 load_term(OPERANDS, Window window, Term term) {
  bool exists = term.exists;
#if IS_PADDED
  exists = exists && is_within(window.y + term.y, IN_HEIGHT) &&
           is_within(window.x + term.x, IN_WIDTH);
#endif
  int index = window.index + term.index;
#if BUFFERS == 0 && SOURCE_WIDTH == 4
  return load_source_if(exists, index);
#else
  uint4 bits = NO_BITS;
  if (exists) {
#if SOURCE_WIDTH == 4
    bits = load_source(index);
#else
    int left = CHANNELS % 4 == 0 ? 4 : CHANNELS - term.quad_index * 4;
    bits.x = load_source(index).x;
    if (LANES > 1 && left > 1) bits.y = load_source(index + SOURCE_CHANNEL).x;
    if (LANES > 2 && left > 2) bits.z = load_source(index + 2 * SOURCE_CHANNEL).x;
    if (LANES > 3 && left > 3) bits.w = load_source(index + 3 * SOURCE_CHANNEL).x;
#endif
  }
  return bits;
#endif
}

// Of four elements that were loaded `width` at a time.
FUNCTION float4 decode_four(uint4 bits, int bytes, int width) {
  if (width == 4 || bytes == 4) return decode4(bits, bytes);
  return make_float4(from_half(bits.x), from_half(bits.y), from_half(bits.z), from_half(bits.w));
}

FUNCTION float4 decode_term(uint4 bits) { return decode_four(bits, SOURCE_ELEMENT, SOURCE_WIDTH); }

// Columns past the last repeat it. Their sums are dropped.
FUNCTION int clamped_quad(int quad_index) {
  return COLUMN_QUADS % (GROUP_X * TILE_QUADS) == 0 ? quad_index
                                                    : min(quad_index, COLUMN_QUADS - 1);
}

#ifdef WEIGHT_COLUMN
// The weights are an input. An index counts quads as if they were packed, with their padding.
FUNCTION float4 read_bias(OPERANDS, int layer, int quad_index) { return ZEROS; }

FUNCTION uint4 load_weights(OPERANDS, bool exists, int index) {
  int row = quotient(index, COLUMN_QUADS);
  int column = modulo(index, COLUMN_QUADS) * 4;
  int channel = modulo(row, CHANNEL_QUADS * LANES);
  int at = quotient(row, CHANNEL_QUADS * LANES) * (CHANNELS * COLUMNS) + channel * WEIGHT_CHANNEL;
  uint4 bits = NO_BITS;
  if (exists && (CHANNELS % LANES == 0 || channel < CHANNELS)) {
#if SECOND_WIDTH == 4
    bits = load_second(CHANNELS % LANES == 0 ? index : (at + column) >> 2);
#else
    bits.x = load_second(at + column * WEIGHT_COLUMN).x;
    bits.y = load_second(at + min(column + 1, COLUMNS - 1) * WEIGHT_COLUMN).x;
    bits.z = load_second(at + min(column + 2, COLUMNS - 1) * WEIGHT_COLUMN).x;
    bits.w = load_second(at + min(column + 3, COLUMNS - 1) * WEIGHT_COLUMN).x;
#endif
  }
  return bits;
}

FUNCTION float4 decode_weights(uint4 bits) {
  return decode_four(bits, SECOND_ELEMENT, SECOND_WIDTH);
}
#else
// The constants are the bias and then, unless an image holds them, the weights.
FUNCTION float4 read_bias(OPERANDS, int layer, int quad_index) {
  return read_constants4(quotient(layer, PHASES) * COLUMN_QUADS + clamped_quad(quad_index));
}

FUNCTION uint4 load_weights(OPERANDS, bool exists, int index) {
  uint4 bits = NO_BITS;
  if (exists) {
#if HAS_IMAGE
    bits = as_uint4(load_texel(modulo(index, IMAGE_WIDTH), quotient(index, IMAGE_WIDTH)));
#else
    bits = load_constants(GROUPS * COLUMN_QUADS + index);
#endif
  }
  return bits;
}

FUNCTION float4 decode_weights(uint4 bits) {
  return decode4(bits, HAS_IMAGE == 1 ? 4 : CONSTANTS_ELEMENT);
}
#endif

// The row of weights at `own_line + line` within a step. `own_index` is that of `own_line` in the
// first step.
FUNCTION uint4 load_line(OPERANDS, int layer, int step_index, int own_line, int own_index, int line,
                         Taps down, Taps across) {
#if !BY_PHASE
  int lines = KERNEL_HEIGHT * KERNEL_WIDTH * CHANNEL_QUADS * LANES;
  int row = step_index * (STEP * LANES) + line;
  return load_weights(operands, lines % (STEP * LANES) == 0 || row + own_line < lines,
                      own_index + (layer * lines + row) * COLUMN_QUADS);
#elif IS_ALIGNED
  int first = term_of(layer, step_index, 0, down, across).weights;
  return load_weights(operands, true, own_index + first + line * COLUMN_QUADS);
#else
  Term term = term_of(layer, step_index, quotient(own_line + line, LANES), down, across);
  int row = modulo(own_line + line, LANES) - own_line;
  return load_weights(operands, term.exists, own_index + term.weights + row * COLUMN_QUADS);
#endif
}
