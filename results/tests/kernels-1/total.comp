#version 310 es
layout(local_size_x = LOCAL_X) in;
layout(std430, binding = 0) readonly buffer X { float x[]; };
layout(std430, binding = 1) buffer Y { float y; };
layout(std430, binding = 2) buffer Pairs { float pairs[]; };

void add_pairs() {
  uint i = gl_GlobalInvocationID.x;
  pairs[i] = x[2u * i] + x[2u * i + 1u];
}

void add_all() {
  y = 0.0;
  for (int i = 0; i < N / 2; ++i) y += pairs[i];
}
