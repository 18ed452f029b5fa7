// The pull of all bodies on each. SHARERS invocations split the others for EACH bodies of their own.
__kernel void nbody(__global const float4* restrict bodies, __global float4* restrict pulls) {
  __local float4 block[GROUP];
  const int self = get_local_id(0);
  const int share = self % SHARERS;
  const int first = get_global_id(0) / SHARERS * EACH;
  float4 own[EACH];
  float4 sums[EACH];
  for (int i = 0; i < EACH; ++i) own[i] = bodies[first + i], sums[i] = 0;
  for (int start = 0; start < BODIES; start += GROUP) {
#if STAGED
    barrier(CLK_LOCAL_MEM_FENCE);
    block[self] = bodies[start + self];
    barrier(CLK_LOCAL_MEM_FENCE);
#endif
#pragma unroll UNROLL
    for (int j = 0; j < GROUP / SHARERS; ++j) {
      const float4 other = STAGED ? block[j * SHARERS + share] : bodies[start + j * SHARERS + share];
#pragma unroll
      for (int i = 0; i < EACH; ++i) {
        const float3 gap = other.xyz - own[i].xyz;
        const float inverse = native_rsqrt(dot(gap, gap) + 0.01f);
        sums[i].xyz += gap * (other.w * inverse * inverse * inverse);
      }
    }
  }
#pragma unroll
  for (int i = 0; i < EACH; ++i) {
    barrier(CLK_LOCAL_MEM_FENCE);
    block[self] = sums[i];
    barrier(CLK_LOCAL_MEM_FENCE);
    for (int j = 1; share == 0 && j < SHARERS; ++j) sums[i] += block[self + j];
    if (share == 0) pulls[first + i] = sums[i];
  }
}
