// The dialect of GPU programs, in OpenCL C 1.2. kernels/backends/gpu/source.hpp describes it.

#define FUNCTION static inline __attribute__((always_inline))
#define LIST_BEGIN {{
#define LIST_END }}
#define STRUCT(name, members) typedef struct { members } name
#define make_float4 (float4)
#define make_uint4 (uint4)
#define to_int (int)
#define to_uint (uint)
#define to_float (float)

#if SHARED_VECTORS
typedef float4 Shared;
#else
typedef uint Shared;
#endif

typedef struct {
  uint offsets[4];  // Of each buffer's window, in steps of 16 bytes.
  int parameters[PARAMETER_COUNT];
} Settings;

typedef struct {
  global const uchar* source;
  global const uchar* second;
  global const uchar* constants;
  global uchar* target;
  local Shared* scratch;
  Settings settings;
} Operands;

// An image can't be a member of a struct, so it travels beside the operands.
#if HAS_IMAGE
#define OPERANDS Operands bound, read_only image2d_t image
#define operands bound, image
constant sampler_t nearest = CLK_NORMALIZED_COORDS_FALSE | CLK_ADDRESS_NONE | CLK_FILTER_NEAREST;
#define load_texel(x, y) read_imagef(image, nearest, (int2)(x, y))
#else
#define OPERANDS Operands bound
#define operands bound
#endif

#define PARAMETER(i) bound.settings.parameters[i]
#define SHARED(i) bound.scratch[i]
#define GROUP_INDEX ((int)get_group_id(0) + PARAMETER(0))
#define LOCAL_INDEX ((int)get_local_id(0))
#define synchronize() barrier(CLK_LOCAL_MEM_FENCE)

#ifdef GROUP_SIZE
#define GROUP_ATTRIBUTE __attribute__((reqd_work_group_size(GROUP_SIZE, 1, 1)))
#else
#define GROUP_ATTRIBUTE
#define GROUP_SIZE ((int)get_local_size(0))
#endif

FUNCTION uint4 load_unit(global const uchar* start, int bytes, int i) {
  if (bytes == 16) return ((global const uint4*)start)[i];
  if (bytes == 8) return (uint4)(((global const uint2*)start)[i], 0u, 0u);
  if (bytes == 4) return (uint4)(((global const uint*)start)[i], 0u, 0u, 0u);
  if (bytes == 2) return (uint4)((uint)((global const ushort*)start)[i], 0u, 0u, 0u);
  return (uint4)((uint)start[i], 0u, 0u, 0u);
}

FUNCTION void store_unit(global uchar* start, int bytes, int i, uint4 bits) {
  if (bytes == 16) ((global uint4*)start)[i] = bits;
  if (bytes == 8) ((global uint2*)start)[i] = bits.xy;
  if (bytes == 4) ((global uint*)start)[i] = bits.x;
  if (bytes == 2) ((global ushort*)start)[i] = (ushort)bits.x;
  if (bytes == 1) start[i] = (uchar)bits.x;
}

#define load_source(i) load_unit(bound.source, SOURCE_UNIT, (i) + SOURCE_BASE)
#define load_source_if(exists, i) ((exists) ? load_source(i) : (uint4)(0u))
#define load_second(i) load_unit(bound.second, SECOND_UNIT, (i) + SECOND_BASE)
#define load_constants(i) load_unit(bound.constants, CONSTANTS_UNIT, (i) + CONSTANTS_BASE)
#define store_target(i, bits) store_unit(bound.target, TARGET_UNIT, (i) + TARGET_BASE, bits)

// Halves go through vload_half and vstore_half, which need no extension.
FUNCTION float from_half(uint word) {
  ushort bits = (ushort)word;
  return vload_half(0, (const half*)&bits);
}

FUNCTION uint to_half(float value) {
  ushort bits;
  vstore_half_rte(value, 0, (half*)&bits);
  return bits;
}

FUNCTION uint to_halves(float low, float high) { return to_half(low) | to_half(high) << 16; }

// Arithmetic on them does need one.
#if HAS_HALVES
#pragma OPENCL EXTENSION cl_khr_fp16 : enable
FUNCTION half4 halves_in(uint first, uint second) { return as_half4((uint2)(first, second)); }
#endif

FUNCTION void run(OPERANDS);

kernel GROUP_ATTRIBUTE void entry(global const uchar* restrict source,
                                  global const uchar* restrict second,
                                  global const uchar* restrict constants,
                                  global uchar* restrict target, Settings settings
#if HAS_IMAGE
                                  , read_only image2d_t image
#endif
) {
  Operands bound;
  bound.source = source + (size_t)settings.offsets[0] * 16;
  bound.second = second + (size_t)settings.offsets[1] * 16;
  bound.constants = constants + (size_t)settings.offsets[2] * 16;
  bound.target = target + (size_t)settings.offsets[3] * 16;
  bound.settings = settings;
#if SHARED_VECTORS + SHARED_WORDS
  local Shared scratch[SHARED_VECTORS + SHARED_WORDS];
  bound.scratch = scratch;
#endif
  run(operands);
}
