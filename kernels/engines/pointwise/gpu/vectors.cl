// An invocation computes TILE units of the output that are a work group apart, so that neighbours
// read neighbours. A unit is one element or four. Each operand has its own sizes and strides over
// the index of an element, and its TYPE is a place in DataType.

#include "kernels/backends/gpu/numbers.cl"
#include "kernels/backends/gpu/offsets.cl"

#define TYPE_F16 1
#define TYPE_I8 3
#define TYPE_I64 5
#define TYPE_BOOL 6
#define ELEMENT TARGET_ELEMENT

#include "kernels/backends/gpu/units.cl"

#ifdef INTEGERS
#define number_from(bits) to_int(bits)
FUNCTION uint number_bits(int whole) { return to_uint(whole); }
FUNCTION int truncated(int value) { return value; }
#else
#define number_from(bits) as_float(bits)
FUNCTION uint number_bits(int whole) { return as_uint(to_float(whole)); }

FUNCTION int truncated(float value) {
  if (magnitude_of(value) < 0x4f000000u) return to_int(value);
  return has_nan(value) ? 0 : 0x7fffffff ^ to_int(as_uint(value)) >> 31;
}
#endif

// The bits of the Number that an element stands for.
FUNCTION uint widened(uint4 bits, int type) {
  if (type <= TYPE_F16) return type == TYPE_F16 ? as_uint(from_half(bits.x)) : bits.x;
  int whole = to_int(bits.x);
  if (type == TYPE_I8) whole = (whole ^ 128) - 128;
  if (type == TYPE_I64 && to_int(bits.y) != whole >> 31) whole = 0x7fffffff ^ to_int(bits.y) >> 31;
  return number_bits(whole);
}

FUNCTION uint4 narrowed(Number value) {
#if TARGET_TYPE <= TYPE_F16
  return encode(activate(value), TARGET_ELEMENT);
#else
  int whole = TARGET_TYPE == TYPE_BOOL ? (is_true(value) ? 1 : 0) : truncated(value);
  if (TARGET_ELEMENT == 1) whole &= 255;
  return make_uint4(to_uint(whole), TARGET_ELEMENT == 8 ? to_uint(whole >> 31) : 0u, 0u, 0u);
#endif
}

FUNCTION uint word_of(uint4 words, int i) {
  return i == 0 ? words.x : i == 1 ? words.y : i == 2 ? words.z : words.w;
}

FUNCTION uint4 load_input(OPERANDS, int which, int i) {
#ifdef CONSTANTS_UNIT
  if (which == 2) return load_constants(i);
#endif
#ifdef SECOND_UNIT
  if (which == 1) return load_second(i);
#endif
  return load_source(i);
}

// An input's numbers under the unit that starts at `first`. Four are one load if they are
// neighbours, as a `width` of 4 says, or if they are all one element.
FUNCTION uint4 fetch(OPERANDS, int which, int first, List sizes, List strides, int width, int bytes,
                     int type) {
  uint4 unit = load_input(operands, which, quotient(offset_of(first, sizes, strides), width));
  bool is_shared = strides.at[RANK - 1] == 0 && sizes.at[RANK - 1] % 4 == 0;
  uint lanes[4];
#pragma unroll
  for (int lane = 0; lane < 4; ++lane) {
    uint4 bits = unit;
    if (width == 4) {
      bits.x = word_of(unit, lane * bytes / 4) >> (lane * bytes % 4 * 8);
      if (bytes == 1) bits.x &= 255u;
    } else if (lane > 0 && lane < TARGET_WIDTH && !is_shared) {
      bits = load_input(operands, which, offset_of(first + lane, sizes, strides));
    }
    lanes[lane] = widened(bits, type);
  }
  return make_uint4(lanes[0], lanes[1], lanes[2], lanes[3]);
}

FUNCTION Number evaluate(Number x, Number y, Number z) { return EXPRESSION; }

FUNCTION void compute(OPERANDS, int first) {
  List x_sizes = SOURCE_SIZES;
  List x_strides = SOURCE_STRIDES;
  uint4 x = fetch(operands, 0, first, x_sizes, x_strides, SOURCE_WIDTH, SOURCE_ELEMENT, SOURCE_TYPE);
  uint4 y = NO_BITS;
  uint4 z = NO_BITS;
#ifdef SECOND_UNIT
  List y_sizes = SECOND_SIZES;
  List y_strides = SECOND_STRIDES;
  y = fetch(operands, 1, first, y_sizes, y_strides, SECOND_WIDTH, SECOND_ELEMENT, SECOND_TYPE);
#endif
#ifdef CONSTANTS_UNIT
  List z_sizes = CONSTANTS_SIZES;
  List z_strides = CONSTANTS_STRIDES;
  z = fetch(operands, 2, first, z_sizes, z_strides, CONSTANTS_WIDTH, CONSTANTS_ELEMENT,
            CONSTANTS_TYPE);
#endif
  uint4 unit = NO_BITS;
#pragma unroll
  for (int lane = 0; lane < TARGET_WIDTH; ++lane) {
    unit |= placed(narrowed(evaluate(number_from(word_of(x, lane)), number_from(word_of(y, lane)),
                                     number_from(word_of(z, lane)))), lane);
  }
  List sizes = TARGET_SIZES;
  List strides = TARGET_STRIDES;
  store_target(quotient(offset_of(first, sizes, strides), TARGET_WIDTH), unit);
}

FUNCTION void run(OPERANDS) {
#pragma unroll
  for (int turn = 0; turn < TILE; ++turn) {
    int i = (GROUP_INDEX * TILE + turn) * GROUP_SIZE + LOCAL_INDEX;
    if (i < UNITS) compute(operands, FIRST + i * TARGET_WIDTH);
  }
}
