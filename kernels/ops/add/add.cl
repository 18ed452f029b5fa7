// An invocation adds TILE units that are a work group apart, so that neighbours read neighbours.

#include "kernels/backends/gpu/indices.cl"
#include "kernels/backends/gpu/numbers.cl"

FUNCTION void run(OPERANDS) {
#pragma unroll
  for (int turn = 0; turn < TILE; ++turn) {
    int i = (GROUP_INDEX * TILE + turn) * GROUP_SIZE + LOCAL_INDEX;
    if (i < UNITS) {
#if TARGET_WIDTH == 4
      write_target4(i, activate4(read_source4(i) + read_second4(i)));
#else
      write_target(i, activate(read_source(i) + read_second(i)));
#endif
    }
  }
}
