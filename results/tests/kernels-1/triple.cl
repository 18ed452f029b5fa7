__kernel void triple(__global const float* x, __global float* y) {
  for (int i = get_global_id(0) * EACH, end = i + EACH; i < end; ++i) y[i] = 3 * x[i];
}
