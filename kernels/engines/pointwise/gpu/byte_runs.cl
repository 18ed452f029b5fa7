// An invocation takes one byte, or four, through the epilogue.

#include "kernels/backends/gpu/indices.cl"
#include "kernels/backends/gpu/numbers.cl"
#include "kernels/engines/pointwise/gpu/byte_epilogue.cl"

FUNCTION void run(OPERANDS) {
  int unit = GLOBAL_INDEX;
  if (unit >= UNITS) return;
  uint word = load_source(unit).x ^ to_uint(SOURCE_FLIP) * 0x01010101u;
  write_bytes(operands, unit,
              make_uint4(byte_of(word, 0), byte_of(word, 1), byte_of(word, 2), byte_of(word, 3)));
}
