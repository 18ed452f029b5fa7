// Floats, whether f32 or f16 stores them, and the activation. An index counts a buffer's units:
// single elements for the scalar accessors, and fours for the others.

#include "kernels/backends/gpu/operations.cl"

#define ZEROS make_float4(0.0f, 0.0f, 0.0f, 0.0f)

FUNCTION float decode(uint4 bits, int bytes) {
  return bytes == 2 ? from_half(bits.x) : as_float(bits.x);
}

FUNCTION float4 decode4(uint4 bits, int bytes) {
  if (bytes == 4) return as_float4(bits);
  return make_float4(from_half(bits.x), from_half(bits.x >> 16), from_half(bits.y),
                     from_half(bits.y >> 16));
}

FUNCTION uint4 encode(float value, int bytes) {
  return make_uint4(bytes == 2 ? to_half(value) : as_uint(value), 0u, 0u, 0u);
}

FUNCTION uint4 encode4(float4 values, int bytes) {
  if (bytes == 4) return as_uint4(values);
  return make_uint4(to_halves(values.x, values.y), to_halves(values.z, values.w), 0u, 0u);
}

#define read_source(i) decode(load_source(i), SOURCE_ELEMENT)
#define read_source4(i) decode4(load_source(i), SOURCE_ELEMENT)
#define read_source_if(exists, i) decode(load_source_if(exists, i), SOURCE_ELEMENT)
#define read_source4_if(exists, i) decode4(load_source_if(exists, i), SOURCE_ELEMENT)
#define read_second(i) decode(load_second(i), SECOND_ELEMENT)
#define read_second4(i) decode4(load_second(i), SECOND_ELEMENT)
#define read_constants(i) decode(load_constants(i), CONSTANTS_ELEMENT)
#define read_constants4(i) decode4(load_constants(i), CONSTANTS_ELEMENT)
#define write_target(i, value) store_target(i, encode(value, TARGET_ELEMENT))
#define write_target4(i, values) store_target(i, encode4(values, TARGET_ELEMENT))

FUNCTION float lane_of(float4 values, int lane) {
  return lane == 0 ? values.x : lane == 1 ? values.y : lane == 2 ? values.z : values.w;
}

FUNCTION float activate_with(float x, float y) {
#ifdef ACTIVATION
  return ACTIVATION;
#else
  return x;
#endif
}

FUNCTION float activate(float x) { return activate_with(x, 0.0f); }

FUNCTION float4 activate4_with(float4 x, float4 y) {
  return make_float4(activate_with(x.x, y.x), activate_with(x.y, y.y), activate_with(x.z, y.z),
                     activate_with(x.w, y.w));
}

// A residual lies as the target does.
#ifdef HAS_RESIDUAL
#define read_residual(i) read_second(i)
#define read_residual4(i) read_second4(i)
#else
#define read_residual(i) 0.0f
#define read_residual4(i) ZEROS
#endif

#define write_output(i, sum) write_target(i, activate_with(sum, read_residual(i)))
#define write_output4(i, sums) write_target4(i, activate4_with(sums, read_residual4(i)))
