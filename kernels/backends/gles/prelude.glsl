// The dialect of GPU programs, in GLSL ES 3.10. kernels/backends/gpu/source.hpp describes it.

// GLSL has no pragma for one loop, and a tile that a rolled loop indexes can't stay in registers.
// Loops that must stay rolled have a parameter for their bound.
#pragma optionNV(unroll all)

precision highp float;
precision highp int;

// Where a launch allows it, one invocation does the work of all those that share a word.
#ifdef GROUP_WORDS
#define SHARERS (4 / TARGET_UNIT)
layout(local_size_x = GROUP_WORDS) in;
int local_index;
#define LOCAL_INDEX local_index
#else
layout(local_size_x = GROUP_SIZE) in;
#define LOCAL_INDEX int(gl_LocalInvocationID.x)
#endif

#define FUNCTION
#define LIST_BEGIN List(int[](
#define LIST_END ))
#define STRUCT(name, members) struct name { members }
#define float4 vec4
#define uint2 uvec2
#define uint4 uvec4
#define make_float4 vec4
#define make_uint4 uvec4
#define to_int int
#define to_uint uint
#define to_float float
#define rint roundEven
#define as_float uintBitsToFloat
#define as_float4 uintBitsToFloat
#define as_uint floatBitsToUint
#define as_uint4 floatBitsToUint

// Buffers are global here, so the operands are a placeholder.
#define OPERANDS int operands

layout(location = 0) uniform ivec4 parameters[PARAMETER_COUNT / 4];

#if HAS_IMAGE
layout(binding = 0) uniform highp sampler2D image;
#define load_texel(x, y) texelFetch(image, ivec2(x, y), 0)
#endif

#if SHARED_VECTORS
shared vec4 scratch[SHARED_VECTORS];
#elif SHARED_WORDS
shared uint scratch[SHARED_WORDS];
#endif

#define PARAMETER(i) parameters[(i) / 4][(i) % 4]
#define SHARED(i) scratch[i]
#define GROUP_INDEX (int(gl_WorkGroupID.x) + PARAMETER(0))

// Early revisions of GLSL ES say that barrier() orders no memory. NVIDIA's does, and is faster alone.
#ifdef GL_NV_gpu_shader5
#define synchronize() barrier()
#else
#define synchronize() memoryBarrierShared(); barrier()
#endif

// A buffer is an array of words or of vectors of words. Smaller units are picked out of a word.
uvec4 unit_in(uvec4 words, int bytes, int i) { return words; }
uvec4 unit_in(uvec2 words, int bytes, int i) { return uvec4(words, 0u, 0u); }
uvec4 unit_in(uint word, int bytes, int i) {
  uint bits = bytes == 4 ? word : bitfieldExtract(word, (i * bytes & 3) * 8, bytes * 8);
  return uvec4(bits, 0u, 0u, 0u);
}
int place_of(int bytes, int i) { return bytes >= 4 ? i : i >> (3 - bytes); }
#define LOAD_UNIT(array, bytes, i) unit_in(array[place_of(bytes, i)], bytes, i)

#ifdef SOURCE_UNIT
layout(std430, binding = 0) restrict readonly buffer Source { SOURCE_WORDS source[]; };
uvec4 load_source(int i) { return LOAD_UNIT(source, SOURCE_UNIT, i + SOURCE_BASE); }

// Without a branch, across which the compiler would not overlap loads.
uvec4 load_source_if(bool exists, int i) {
  int place = exists ? i + SOURCE_BASE : 0;
  return LOAD_UNIT(source, SOURCE_UNIT, place) & uvec4(exists ? 0xffffffffu : 0u);
}
#endif

#ifdef SECOND_UNIT
layout(std430, binding = 1) restrict readonly buffer Second { SECOND_WORDS second[]; };
uvec4 load_second(int i) { return LOAD_UNIT(second, SECOND_UNIT, i + SECOND_BASE); }
#endif

#ifdef CONSTANTS_UNIT
layout(std430, binding = 2) restrict readonly buffer Constants { CONSTANTS_WORDS constants[]; };
uvec4 load_constants(int i) { return LOAD_UNIT(constants, CONSTANTS_UNIT, i + CONSTANTS_BASE); }
#endif

#if TARGET_UNIT >= 4
layout(std430, binding = 3) restrict writeonly buffer Target { TARGET_WORDS target[]; };
void store_target(int i, uvec4 bits) { target[i + TARGET_BASE] = TARGET_WORDS(bits); }
#else
// Stores to one word that follow each other are put together. Unless they fill it, the rest belongs
// to another invocation, or to the app, so only atomics may touch it.
layout(std430, binding = 3) restrict buffer Target { uint target[]; };
int pending_place = 0;
uint pending_mask = 0u;
uint pending_bits = 0u;

void flush_target() {
  if (pending_mask == 0xffffffffu) {
    target[pending_place] = pending_bits;
  } else if (pending_mask != 0u) {
    atomicAnd(target[pending_place], ~pending_mask);
    atomicOr(target[pending_place], pending_bits);
  }
  pending_mask = 0u;
  pending_bits = 0u;
}

void store_target(int i, uvec4 bits) {
  int place = place_of(TARGET_UNIT, i + TARGET_BASE);
  int shift = ((i + TARGET_BASE) * TARGET_UNIT & 3) * 8;
  uint mask = (TARGET_UNIT == 1 ? 0xffu : 0xffffu) << shift;
  if (place != pending_place) flush_target();
  pending_place = place;
  pending_mask |= mask;
  pending_bits = pending_bits & ~mask | bits.x << shift & mask;
}
#endif

float from_half(uint word) { return unpackHalf2x16(word).x; }
uint to_half(float value) { return packHalf2x16(vec2(value, 0.0)); }
uint to_halves(float low, float high) { return packHalf2x16(vec2(low, high)); }

#define half4 mediump vec4
#define convert_float4 vec4
half4 halves_in(uint low, uint high) { return vec4(unpackHalf2x16(low), unpackHalf2x16(high)); }

// Mesa 22 gets umulExtended wrong when its arguments are constants.
uint mul_hi(uint a, uint b) {
  uint left = (a >> 16) * (b & 0xffffu) + ((a & 0xffffu) * (b & 0xffffu) >> 16);
  uint right = (a & 0xffffu) * (b >> 16) + (left & 0xffffu);
  return (a >> 16) * (b >> 16) + (left >> 16) + (right >> 16);
}

void run(OPERANDS);

void main() {
#ifdef SHARERS
  for (int i = 0; i < SHARERS; ++i) {
    local_index = int(gl_LocalInvocationID.x) * SHARERS + i;
    run(0);
  }
#else
  run(0);
#endif
#if TARGET_UNIT < 4
  flush_target();
#endif
}
