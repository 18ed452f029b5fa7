// The operations of an expression that cost a few instructions, as op_NAME. They are on floats, or
// with INTEGERS on ints. A GLSL compiler may assume that no float is a NaN or an infinity, and max()
// may drop a NaN in either language, so the tests for those are on bits.

#define NOT_A_NUMBER as_float(0x7fc00000u)
#define UNBOUNDED as_float(0x7f800000u)

FUNCTION uint magnitude_of(float a) { return as_uint(a) & 0x7fffffffu; }
FUNCTION bool has_nan(float a) { return magnitude_of(a) > 0x7f800000u; }
FUNCTION bool is_bounded(float a) { return magnitude_of(a) < 0x7f800000u; }
FUNCTION bool is_negative(float a) { return as_uint(a) - 0x80000001u < 0x7f800000u; }
FUNCTION float absolute(float a) { return as_float(magnitude_of(a)); }
FUNCTION float signed_as(float a, float b) { return as_float(as_uint(a) ^ as_uint(b) & 0x80000000u); }
FUNCTION float or_nan(float a, float result) { return has_nan(a) ? a : result; }

#ifdef INTEGERS

#define Number int
FUNCTION bool is_true(int a) { return a != 0; }
FUNCTION int truth(bool holds) { return holds ? 1 : 0; }

FUNCTION int op_add(int a, int b) { return to_int(to_uint(a) + to_uint(b)); }
FUNCTION int op_subtract(int a, int b) { return to_int(to_uint(a) - to_uint(b)); }
FUNCTION int op_multiply(int a, int b) { return to_int(to_uint(a) * to_uint(b)); }
FUNCTION int op_negate(int a) { return op_subtract(0, a); }
FUNCTION int op_abs(int a) { return to_int(abs(a)); }  // Oclgrind can't run it spelled out.
FUNCTION int op_sign(int a) { return truth(a > 0) - truth(a < 0); }
FUNCTION int op_floor(int a) { return a; }
FUNCTION int op_ceil(int a) { return a; }
FUNCTION int op_round(int a) { return a; }
FUNCTION int op_is_nan(int a) { return 0; }
FUNCTION int op_is_inf(int a) { return 0; }
FUNCTION int op_min(int a, int b) { return min(a, b); }
FUNCTION int op_max(int a, int b) { return max(a, b); }
FUNCTION int op_relu(int a) { return max(a, 0); }
FUNCTION int op_relu6(int a) { return clamp(a, 0, 6); }
FUNCTION int op_eq(int a, int b) { return truth(a == b); }
FUNCTION int op_lt(int a, int b) { return truth(a < b); }
FUNCTION int op_le(int a, int b) { return truth(a <= b); }

// GLSL doesn't say how negative numbers divide.
FUNCTION int op_divide(int a, int b) {
  int size = to_int(to_uint(op_abs(a)) / max(to_uint(op_abs(b)), 1u));
  return b == 0 ? 0 : (a ^ b) < 0 ? op_negate(size) : size;
}

FUNCTION int op_fmod(int a, int b) {
  return b == 0 ? 0 : op_subtract(a, op_multiply(op_divide(a, b), b));
}

FUNCTION int op_mod(int a, int b) {
  int rest = op_fmod(a, b);
  return rest != 0 && (rest ^ b) < 0 ? rest + b : rest;
}

FUNCTION int op_pow(int a, int b) {
  int power = b < 0 && op_abs(a) != 1 ? 0 : 1;
  for (uint rest = to_uint(b); rest != 0u; rest >>= 1) {
    if ((rest & 1u) != 0u) power = op_multiply(power, a);
    a = op_multiply(a, a);
  }
  return power;
}

#else

#define Number float
FUNCTION bool is_true(float a) { return magnitude_of(a) != 0u; }
FUNCTION float truth(bool holds) { return holds ? 1.0f : 0.0f; }
FUNCTION bool are_ordered(float a, float b) { return !has_nan(a) && !has_nan(b); }

FUNCTION float op_add(float a, float b) { return a + b; }
FUNCTION float op_subtract(float a, float b) { return a - b; }
FUNCTION float op_multiply(float a, float b) { return a * b; }
FUNCTION float op_negate(float a) { return -a; }
FUNCTION float op_abs(float a) { return absolute(a); }
FUNCTION float op_sign(float a) { return or_nan(a, signed_as(truth(is_true(a)), a)); }
FUNCTION float op_floor(float a) { return floor(a); }
FUNCTION float op_ceil(float a) { return ceil(a); }
FUNCTION float op_round(float a) { return rint(a); }
FUNCTION float op_is_nan(float a) { return truth(has_nan(a)); }
FUNCTION float op_is_inf(float a) { return truth(magnitude_of(a) == 0x7f800000u); }
FUNCTION float op_min(float a, float b) { return or_nan(a, or_nan(b, min(a, b))); }
FUNCTION float op_max(float a, float b) { return or_nan(a, or_nan(b, max(a, b))); }
FUNCTION float op_eq(float a, float b) { return truth(are_ordered(a, b) && a == b); }
FUNCTION float op_lt(float a, float b) { return truth(are_ordered(a, b) && a < b); }
FUNCTION float op_le(float a, float b) { return truth(are_ordered(a, b) && a <= b); }

// As integers, the bits of every negative number are at most those of minus infinity.
FUNCTION float op_relu(float a) { return to_int(as_uint(a)) > -0x800000 ? a : 0.0f; }
FUNCTION float op_relu6(float a) { return or_nan(a, clamp(a, 0.0f, 6.0f)); }
FUNCTION float op_leaky_relu(float a, float slope) { return is_negative(a) ? a * slope : a; }

FUNCTION float op_hardsigmoid(float a) {
  return or_nan(a, clamp(a * (1.0f / 6.0f) + 0.5f, 0.0f, 1.0f));
}

FUNCTION float op_hardswish(float a) {
  return or_nan(a, max(a, -3.0f) * clamp(a * (1.0f / 6.0f) + 0.5f, 0.0f, 1.0f));
}

// A GPU's quotient may be a little off, and floor(6/3) must not be 1. GLSL divides only by up to
// 2^126: past that, NVIDIA's reciprocal is zero. So both are quartered there.
FUNCTION float op_divide(float a, float b) {
  bool is_huge = magnitude_of(b) > 0x7e800000u && is_bounded(b);
  float ratio = (is_huge ? a * 0.25f : a) / (is_huge ? as_float(as_uint(b) - 0x1000000u) : b);
  float whole = rint(ratio);
  return is_true(whole) && op_eq(whole * b, a) > 0.0f ? whole : ratio;
}

#endif

FUNCTION Number op_not(Number a) { return truth(!is_true(a)); }
FUNCTION Number op_and(Number a, Number b) { return truth(is_true(a) && is_true(b)); }
FUNCTION Number op_or(Number a, Number b) { return truth(is_true(a) || is_true(b)); }
FUNCTION Number op_xor(Number a, Number b) { return truth(is_true(a) != is_true(b)); }
FUNCTION Number op_where(Number a, Number b, Number c) { return is_true(a) ? b : c; }
FUNCTION Number op_clip(Number a, Number b, Number c) { return op_min(op_max(a, b), c); }

#ifdef HAS_FUNCTIONS
#include "kernels/backends/gpu/functions.cl"
#endif
