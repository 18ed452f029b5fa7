// A strided copy that walks one side in order, a vector of WIDTH elements at a time, and gathers or
// scatters single elements on the other. An invocation moves TILE vectors, a work group apart, and
// loads them all before it stores one.

#include "kernels/backends/gpu/offsets.cl"
#include "kernels/backends/gpu/units.cl"

#define WIDTH (SOURCE_WIDTH * TARGET_WIDTH)

FUNCTION int element_offset(int vector, int i, List sizes, List strides) {
#if IS_VECTOR_IN_ONE_ROW
  return offset_of(vector * WIDTH, sizes, strides) + i * strides.at[RANK - 1];
#else
  return offset_of(vector * WIDTH + i, sizes, strides);
#endif
}

FUNCTION void run(OPERANDS) {
  List sizes = SIZES;
  List to = TARGET_STRIDES;
  int first = GROUP_INDEX * GROUP_SIZE * TILE + LOCAL_INDEX;
  uint4 units[TILE];
#pragma unroll
  for (int turn = 0; turn < TILE; ++turn) {
    units[turn] = NO_BITS;
#ifdef SOURCE_UNIT
    List from = SOURCE_STRIDES;
    int vector = min(first + turn * GROUP_SIZE, VECTORS - 1);
#if SOURCE_WIDTH > 1
    units[turn] = load_source(quotient(offset_of(vector * WIDTH, sizes, from), WIDTH));
#else
#pragma unroll
    for (int i = 0; i < WIDTH; ++i) {
      units[turn] |= placed(load_source(element_offset(vector, i, sizes, from)), i);
    }
#endif
#else
    uint fill = to_uint(FILL);
#pragma unroll
    for (int i = 0; i < WIDTH; ++i) units[turn] |= placed(make_uint4(fill, fill, fill, fill), i);
#endif
  }
#pragma unroll
  for (int turn = 0; turn < TILE; ++turn) {
    int vector = first + turn * GROUP_SIZE;
    if (vector < VECTORS) {
#if TARGET_WIDTH > 1
      store_target(quotient(offset_of(vector * WIDTH, sizes, to), WIDTH), units[turn]);
#else
#pragma unroll
      for (int i = 0; i < WIDTH; ++i) {
        store_target(element_offset(vector, i, sizes, to), element_in(units[turn], i));
      }
#endif
    }
  }
}
