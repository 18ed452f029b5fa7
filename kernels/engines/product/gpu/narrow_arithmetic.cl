// What differs between narrow.cl's two kinds of arithmetic. Sums are a quad's, and a Leg is what
// products are added to on their way there. Bytes are multiplied as signed.

#if IS_INTEGER

#include "kernels/engines/pointwise/gpu/byte_epilogue.cl"

#define Sums uint4
#define Leg uint4
#define NO_SUMS NO_BITS
#define NO_LEG NO_BITS
#define sums_of(leg) (leg)
#define bits_of(sums) (sums)
#define as_sums(bits) (bits)
#define NARROW_BYTES 1
#define STORED_ZEROS (to_uint(128 - SOURCE_FLIP) * 0x01010101u)

FUNCTION uint stored_padding(OPERANDS) {
  return (input_zero_point(operands) ^ to_uint(SOURCE_FLIP)) * 0x01010101u;
}

// DOT is Limits::Dot.
#if DOT == 2
#pragma OPENCL EXTENSION cl_arm_integer_dot_product_int8 : enable
#endif

FUNCTION uint add_dot(uint sum, uint a, uint b) {
#if DOT == 1 && defined(__opencl_c_integer_dot_product_input_4x8bit_packed)
  return sum + to_uint(dot_4x8packed_ss_int(a, b));
#elif DOT == 2
  return sum + to_uint(arm_dot(as_char4(a), as_char4(b)));
#elif DOT == 3
  __asm__("dp4a.s32.s32 %0, %1, %2, %0;" : "+r"(sum) : "r"(a), "r"(b));
  return sum;
#else
  return sum + to_uint((to_int(a << 24) >> 24) * (to_int(b << 24) >> 24) +
                       (to_int(a << 16) >> 24) * (to_int(b << 16) >> 24) +
                       (to_int(a << 8) >> 24) * (to_int(b << 8) >> 24) +
                       (to_int(a) >> 24) * (to_int(b) >> 24));
#endif
}

FUNCTION Leg add_word(Leg leg, uint word, uint4 weights) {
  return make_uint4(add_dot(leg.x, word, weights.x), add_dot(leg.y, word, weights.y),
                    add_dot(leg.z, word, weights.z), add_dot(leg.w, word, weights.w));
}

#else

#define Sums float4
#define NO_SUMS ZEROS
#define bits_of(sums) as_uint4(sums)
#define as_sums(bits) as_float4(bits)
#define NARROW_BYTES 2
#define STORED_ZEROS 0u
#define OWN_CONSTANTS 0

FUNCTION uint stored_padding(OPERANDS) { return 0u; }

#if MATRIX
#define Leg float4
#define NO_LEG ZEROS
#define sums_of(leg) (leg)
#else
#define Leg half4
#define NO_LEG halves_in(0u, 0u)
#define sums_of(leg) convert_float4(leg)

// A word is two terms, and the weights are four columns of one and then of the other.
FUNCTION Leg add_word(Leg leg, uint word, uint4 weights) {
  half4 terms = halves_in(word, word);
  return leg + terms.x * halves_in(weights.x, weights.y) +
         terms.y * halves_in(weights.z, weights.w);
}
#endif

#endif

#define ONES make_uint4(0x01010101u, 0x01010101u, 0x01010101u, 0x01010101u)

FUNCTION uint rounded_pair(uint low, uint high) {
#if MATRIX
  uint word;
  __asm__("cvt.rn.f16x2.f32 %0, %1, %2;" : "=r"(word) : "f"(as_float(high)), "f"(as_float(low)));
  return word;
#else
  return to_halves(as_float(low), as_float(high));
#endif
}

// A unit of zeros but for one piece, from the bits that were loaded for it.
#define ELEMENT (NARROW_BYTES * SOURCE_WIDTH)
#include "kernels/backends/gpu/units.cl"

FUNCTION uint4 narrowed(uint4 bits, int part) {
#if SOURCE_ELEMENT == 4
  uint4 narrow = make_uint4(rounded_pair(bits.x, bits.y), rounded_pair(bits.z, bits.w), 0u, 0u);
#else
  uint4 narrow = bits;
#endif
  return placed(element_in(narrow, 0), part);
}

#if MATRIX

#if IS_INTEGER
#define MMA "mma.sync.aligned.m16n8k32.row.col.s32.s8.s8.s32"
#define SUM "+r"
#define Sum uint
#else
#define MMA "mma.sync.aligned.m16n8k16.row.col.f32.f16.f16.f32"
#define SUM "+f"
#define Sum float
#endif

#define add_fragments(c0, c1, c2, c3, a0, a1, a2, a3, b0, b1)                   \
  __asm__ volatile(MMA " {%0,%1,%2,%3}, {%4,%5,%6,%7}, {%8,%9}, {%0,%1,%2,%3};" \
                   : SUM(c[c0]), SUM(c[c1]), SUM(c[c2]), SUM(c[c3])             \
                   : "r"(a0), "r"(a1), "r"(a2), "r"(a3), "r"(b0), "r"(b1))

// The warp adds 16 rows x 16 columns of one step. An invocation has two of the rows, and the
// weights of one of the left two columns of a quad and of one of the right two.
FUNCTION void add_matrices(Sums* upper, Sums* lower, uint4 a, uint4 b, uint4 left, uint4 right) {
  Sum c[8] = {(*upper).x, (*upper).y, (*upper).z, (*upper).w,
              (*lower).x, (*lower).y, (*lower).z, (*lower).w};
  add_fragments(0, 1, 4, 5, a.x, b.x, a.y, b.y, left.x, left.y);
  add_fragments(2, 3, 6, 7, a.x, b.x, a.y, b.y, right.x, right.y);
  add_fragments(0, 1, 4, 5, a.z, b.z, a.w, b.w, left.z, left.w);
  add_fragments(2, 3, 6, 7, a.z, b.z, a.w, b.w, right.z, right.w);
  *upper = (Sums)(c[0], c[1], c[2], c[3]);
  *lower = (Sums)(c[4], c[5], c[6], c[7]);
}

#else

FUNCTION Leg add_unit(Leg leg, uint4 unit, uint4 w0, uint4 w1, uint4 w2, uint4 w3) {
  return add_word(add_word(add_word(add_word(leg, unit.x, w0), unit.y, w1), unit.z, w2), unit.w,
                  w3);
}

#endif
