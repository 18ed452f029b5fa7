// An invocation gathers one vector of the output. Along the axis, the second view starts at
// SECOND_FIRST and any third at CONSTANTS_FIRST, and a step along it is INNER elements.

#include "kernels/backends/gpu/offsets.cl"
#include "kernels/backends/gpu/units.cl"

// Every view is loaded, at its start if the element is another's, since loads behind branches would
// not overlap.
FUNCTION uint4 element_at(OPERANDS, int i) {
  List sizes = SIZES;
  int along = modulo(quotient(i, INNER), EXTENT);
  List first = SOURCE_STRIDES;
  bool is_first = along < SECOND_FIRST;
  uint4 a = load_source(is_first ? offset_of(i, sizes, first) : 0);
  List middle = SECOND_STRIDES;
  bool is_second = !is_first && along < CONSTANTS_FIRST;
  uint4 b = load_second(is_second ? offset_of(i - SECOND_FIRST * INNER, sizes, middle) : 0);
#ifdef CONSTANTS_UNIT
  List third = CONSTANTS_STRIDES;
  bool is_third = along >= CONSTANTS_FIRST;
  uint4 c = load_constants(is_third ? offset_of(i - CONSTANTS_FIRST * INNER, sizes, third) : 0);
  b = is_third ? c : b;
#endif
  return is_first ? a : b;
}

FUNCTION void run(OPERANDS) {
  int index = GLOBAL_INDEX;
  if (index >= VECTORS) return;
  uint4 unit = NO_BITS;
#pragma unroll
  for (int i = 0; i < TARGET_WIDTH; ++i) {
    unit |= placed(element_at(operands, index * TARGET_WIDTH + i), i);
  }
  store_target(index, unit);
}
