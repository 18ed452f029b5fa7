// Multiplies and adds as fast as a device can: CHAINS sums that never wait for memory or each
// other. The addend is a literal, which spares a register bank.

#include "kernels/backends/gpu/indices.cl"
#include "kernels/backends/gpu/numbers.cl"

FUNCTION void run(OPERANDS) {
  float factor = read_source(LOCAL_INDEX);
  float sums[CHAINS];
#pragma unroll
  for (int i = 0; i < CHAINS; ++i) sums[i] = read_source(LOCAL_INDEX + i);
#pragma unroll 1
  for (int turn = 0; turn < TURNS; ++turn) {
#pragma unroll
    for (int repeat = 0; repeat < REPEATS; ++repeat) {
#pragma unroll
      for (int i = 0; i < CHAINS; ++i) sums[i] = sums[i] * factor + 1.0f;
    }
  }
#pragma unroll
  for (int i = 1; i < CHAINS; ++i) sums[0] += sums[i];
  write_target(GLOBAL_INDEX, sums[0]);
}
