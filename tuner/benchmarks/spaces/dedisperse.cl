// For each trial, the sum of a signal's channels, each shifted by its own share of the trial's delay.
__kernel void dedisperse(__global const uchar* restrict signal, __constant float* delays,
                         __global float* restrict series) {
  const int gap = SPACED ? GROUP_X : 1;
  const int first = get_group_id(0) * GROUP_X * TILE_X + get_local_id(0) * (SPACED ? 1 : TILE_X);
  const int trial = get_global_id(1) * TILE_Y;
  float sums[TILE_Y * TILE_X] = {0};
#pragma unroll UNROLL
  for (int channel = 0; channel < CHANNELS; ++channel) {
#pragma unroll
    for (int i = 0; i < TILE_Y * TILE_X; ++i) {
      const int shift = (int)(delays[channel] * (trial + i / TILE_X));
      sums[i] += signal[channel * (SAMPLES + TRIALS) + shift + first + i % TILE_X * gap];
    }
  }
#pragma unroll
  for (int i = 0; i < TILE_Y * TILE_X; ++i) {
    series[(trial + i / TILE_X) * SAMPLES + first + i % TILE_X * gap] = sums[i];
  }
}
