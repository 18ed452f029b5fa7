// A work group as lanes by slices, whose slices meet in the first GROUP_SIZE vectors of shared
// memory. A barrier must come between two meetings.

FUNCTION float4 met(float4 a, float4 b, bool is_max) { return is_max ? max(a, b) : a + b; }

// Each slice gets the result of its lane. Every invocation must call it.
FUNCTION float4 meet(OPERANDS, float4 own, int lane, int slice, int lanes, bool is_max) {
  int slices = GROUP_SIZE / lanes;
  int fan = slices > 32 ? 8 : slices > 4 ? 4 : slices;
  SHARED(slice * lanes + lane) = own;
  synchronize();
  if (slice < fan) {
#pragma unroll
    for (int i = fan; i < slices; i += fan) {
      own = met(own, SHARED((slice + i) * lanes + lane), is_max);
    }
    SHARED(slice * lanes + lane) = own;
  }
  synchronize();
  float4 result = SHARED(lane);
#pragma unroll
  for (int i = 1; i < fan; ++i) result = met(result, SHARED(i * lanes + lane), is_max);
  return result;
}

FUNCTION float4 lane_sum(OPERANDS, float4 own, int lane, int slice, int lanes) {
  return meet(operands, own, lane, slice, lanes, false);
}
