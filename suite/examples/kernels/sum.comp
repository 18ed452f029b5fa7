#version 310 es
// The sum of an array. Each group adds up a part of it, and then one group adds up the parts.
precision highp float;
layout(local_size_x = LOCAL_X) in;

#if VECTOR == 4
#define Vector vec4
#elif VECTOR == 2
#define Vector vec2
#else
#define Vector float
#endif

layout(std430, binding = 0) readonly buffer Values { Vector values[]; };
layout(std430, binding = 1) buffer Total { float total; };
layout(std430, binding = 2) buffer Parts { float parts[]; };

shared float sums[GROUP];

float sum_of_group(float own) {
  int self = int(gl_LocalInvocationID.x);
  sums[self] = own;
  for (int gap = GROUP / 2; gap > 0; gap /= 2) {
    memoryBarrierShared();
    barrier();
    if (self < gap) sums[self] += sums[self + gap];
  }
  return sums[self];
}

void add_values() {
  const int count = LENGTH / VECTOR;
  int group = int(gl_WorkGroupID.x);
#if INTERLEAVED
  const int gap = GROUP * GROUPS;
  int first = group * GROUP;
  int end = count;
#else
  const int gap = GROUP;
  const int share = (count + GROUPS - 1) / GROUPS;
  int first = group * share;
  int end = min(first + share, count);
#endif
  Vector chains[CHAINS];
  for (int j = 0; j < CHAINS; ++j) chains[j] = Vector(0.0);
  int i = first + int(gl_LocalInvocationID.x);
  for (; i + (CHAINS - 1) * gap < end; i += CHAINS * gap) {
    for (int j = 0; j < CHAINS; ++j) chains[j] += values[i + j * gap];
  }
  for (; i < end; i += gap) chains[0] += values[i];
  for (int j = 1; j < CHAINS; ++j) chains[0] += chains[j];

  float sum = sum_of_group(dot(chains[0], Vector(1.0)));
  if (gl_LocalInvocationID.x == 0u) parts[group] = sum;
}

void add_parts() {
  float own = 0.0;
  for (int i = int(gl_LocalInvocationID.x); i < GROUPS; i += GROUP) own += parts[i];
  float sum = sum_of_group(own);
  if (gl_LocalInvocationID.x == 0u) total = sum;
}
