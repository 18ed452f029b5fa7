// From a row-major index over RANK sizes to an offset under some strides. The lists are mostly
// literals, so the divisions become multiplications.

#include "kernels/backends/gpu/indices.cl"

STRUCT(List, int at[RANK];);

FUNCTION int offset_of(int index, List sizes, List strides) {
  int offset = 0;
  int rest = index;
#pragma unroll
  for (int i = RANK - 1; i > 0; --i) {
    offset += modulo(rest, sizes.at[i]) * strides.at[i];
    rest = quotient(rest, sizes.at[i]);
  }
  return offset + rest * strides.at[0];
}
