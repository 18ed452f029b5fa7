// The end of a quantised step, as core/quantisation.hpp describes it. Programs work on unsigned
// bytes, and flip an i8 as they load and store it. The constants start with what
// byte_epilogue.hpp packs, and `second` is the residual or else the input's zero point.
// It needs numbers.cl.

FUNCTION uint rounded(float steps, float4 rounding) {
  return to_uint(rint(max(min(steps, rounding.y), rounding.x)) + rounding.z);
}

FUNCTION uint input_zero_point(OPERANDS) {
#if IS_DYNAMIC
  return load_second(0).x ^ to_uint(SOURCE_FLIP);
#else
  return load_constants(1).w;
#endif
}

FUNCTION uint word_of(uint4 words, int i) {
  return i == 0 ? words.x : i == 1 ? words.y : i == 2 ? words.z : words.w;
}

FUNCTION uint byte_of(uint word, int i) { return word >> (8 * i) & 255u; }

// Through the table and the sum, to the byte that is stored.
FUNCTION uint finish_byte(OPERANDS, uint given, uint residual) {
  uint result = given;
#if HAS_TABLE
  result = load_constants(3 + to_int(result)).x;
#endif
#if HAS_SUM
  float4 sum = as_float4(load_constants(2));
  float other = to_float(residual ^ to_uint(RESIDUAL_FLIP));
  result =
      rounded(to_float(result) * sum.x + (other * sum.y + sum.z), as_float4(load_constants(1)));
#endif
  return result ^ to_uint(TARGET_FLIP);
}

FUNCTION uint load_residual(OPERANDS, int unit) {
#if HAS_SUM
  return load_second(unit).x;
#else
  return 0u;
#endif
}

// The first TARGET_WIDTH of the bytes.
FUNCTION void write_bytes(OPERANDS, int unit, uint4 bytes) {
  uint residuals = load_residual(operands, unit);
  uint word = 0u;
#pragma unroll
  for (int i = 0; i < TARGET_WIDTH; ++i) {
    word |= finish_byte(operands, word_of(bytes, i), byte_of(residuals, i)) << (8 * i);
  }
  store_target(unit, make_uint4(word, 0u, 0u, 0u));
}

// Likewise of exact sums, to any type. Sums are unsigned, so that they may wrap on the way.
FUNCTION void write_sums(OPERANDS, int unit, uint4 sums, float4 factors, float4 offsets) {
#if GIVES_SUMS
  store_target(unit, sums);
#else
  float4 reals = make_float4(to_float(to_int(sums.x)), to_float(to_int(sums.y)),
                             to_float(to_int(sums.z)), to_float(to_int(sums.w))) *
                     factors +
                 offsets;
#if TARGET_ELEMENT == 4
  store_target(unit, as_uint4(activate4_with(reals, ZEROS)));
#else
  float4 rounding = as_float4(load_constants(0));
  write_bytes(operands, unit,
              make_uint4(rounded(reals.x, rounding), rounded(reals.y, rounding),
                         rounded(reals.z, rounding), rounded(reals.w, rounding)));
#endif
#endif
}
