// Arithmetic on indices. Unsigned division by a constant is cheaper than signed.

#define GLOBAL_INDEX (GROUP_INDEX * GROUP_SIZE + LOCAL_INDEX)
#define NO_BITS make_uint4(0u, 0u, 0u, 0u)
#define DIVIDE_UP(value, divisor) (((value) + (divisor) - 1) / (divisor))

// For values that are not negative.
FUNCTION int quotient(int value, int divisor) { return to_int(to_uint(value) / to_uint(divisor)); }
FUNCTION int modulo(int value, int divisor) { return to_int(to_uint(value) % to_uint(divisor)); }

FUNCTION bool is_within(int value, int size) { return to_uint(value) < to_uint(size); }

// Outputs that are a dilation apart read the same inputs, so a tile's outputs are spaced so, and
// that many tiles interleave. This is the first output of a tile along one axis.
FUNCTION int tile_origin(int tile, int size, int dilation) {
  return quotient(tile, dilation) * dilation * size + modulo(tile, dilation);
}
