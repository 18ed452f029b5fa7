// The other operations of an expression, good to about 1e-6 over all floats. GLSL's own are vague
// near zero, undefined at the edges or missing, so these rest on exp2, sqrt and division alone.

// e^a, for a from -87 to 87, where it is enough that the error is small beside 1 + e^a.
FUNCTION float rough_exp(float a) { return exp2(a * 1.44269504f); }

// 2^n * a, for n from -252 to 254.
FUNCTION float scaled(float a, int n) {
  return a * as_float(to_uint((n >> 1) + 127) << 23) * as_float(to_uint(n - (n >> 1) + 127) << 23);
}

// 2^n * a, for a from 1/2 up to 2 and any n. No compiler can reorder this into an overflow.
FUNCTION float with_exponent(float a, int n) {
  int biased = to_int(as_uint(a) >> 23) + n;
  return biased < 1 ? 0.0f : biased > 254 ? UNBOUNDED : as_float(as_uint(a) + (to_uint(n) << 23));
}

// 2^n * e^a
FUNCTION float scaled_exp(float a, int n) {
  float x = clamp(a, -100.0f, 100.0f);
  float whole = rint(x * 1.44269504f);
  float rest = x - whole * 0.693359375f + whole * 2.12194440e-4f;
  return or_nan(a, with_exponent(rough_exp(rest), to_int(whole) + n));
}

FUNCTION float op_exp(float a) { return scaled_exp(a, 0); }

FUNCTION float exp_less_one(float a) {
  float high = 1.0f / 24.0f + a * (1.0f / 120.0f + a * (1.0f / 720.0f));
  float series = a * (1.0f + a * (0.5f + a * (1.0f / 6.0f + a * high)));
  return magnitude_of(a) < as_uint(0.3f) ? series : op_exp(a) - 1.0f;
}

// log((1 + s) / (1 - s)), for |s| < 0.18.
FUNCTION float log_ratio(float s) {
  float t = s * s;
  return s * (2.0f + t * (2.0f / 3.0f + t * (0.4f + t * (2.0f / 7.0f + t * (2.0f / 9.0f)))));
}

// A positive number is 2^exponent_of times a rest that is within the root of 2 of 1.
FUNCTION int exponent_of(float a) { return to_int(as_uint(a) - 0x3f3504f3u) >> 23; }

FUNCTION float log_of_rest(float a) {
  float rest = as_float(as_uint(a) - (to_uint(exponent_of(a)) << 23));
  return log_ratio((rest - 1.0f) / (rest + 1.0f));
}

FUNCTION float op_log(float a) {
  if (magnitude_of(a) < 0x800000u) return -UNBOUNDED;
  if (is_negative(a)) return NOT_A_NUMBER;
  return is_bounded(a) ? to_float(exponent_of(a)) * 0.693147181f + log_of_rest(a) : a;
}

// log(1 + a), for a that is not negative.
FUNCTION float log_one_plus(float a) {
  return magnitude_of(a) < as_uint(0.4f) ? log_ratio(a / (a + 2.0f)) : op_log(1.0f + a);
}

FUNCTION float op_sqrt(float a) {
  if (is_negative(a)) return NOT_A_NUMBER;
  float whole = rint(sqrt(a));
  return !is_bounded(a) ? a : whole * whole == a ? whole : sqrt(a);
}

FUNCTION float op_pow(float a, float b) {
  bool is_whole = is_bounded(b) && rint(b) == b;
  if (is_whole && b >= 0.0f && b <= 8.0f) {
    int n = to_int(b);
    float square = a * a;
    float fourth = square * square;
    return ((n & 1) != 0 ? a : 1.0f) * ((n & 2) != 0 ? square : 1.0f) *
           ((n & 4) != 0 ? fourth : 1.0f) * (n == 8 ? fourth * fourth : 1.0f);
  }
  if (as_uint(a) == as_uint(1.0f)) return 1.0f;
  if (!are_ordered(a, b)) return NOT_A_NUMBER;
  if (is_negative(a) && is_bounded(a) && is_bounded(b) && !is_whole) return NOT_A_NUMBER;
  float size = absolute(a);
  float power = size == 1.0f ? 1.0f : (size > 1.0f) == (b > 0.0f) ? UNBOUNDED : 0.0f;
  if (magnitude_of(a) >= 0x800000u && is_bounded(a) && absolute(b) < 1e30f) {
    float t = b * (to_float(exponent_of(size)) + log_of_rest(size) * 1.44269504f);
    t = clamp(t, -200.0f, 200.0f);
    power = with_exponent(t == rint(t) ? 1.0f : exp2(t - rint(t)), to_int(rint(t)));
  }
  return is_whole && rint(b * 0.5f) != b * 0.5f ? signed_as(power, a) : power;
}

// Long division of the significands, eight bits at a time, is exact.
FUNCTION float op_fmod(float a, float b) {
  if (!is_bounded(a) || has_nan(b) || magnitude_of(b) < 0x800000u) return NOT_A_NUMBER;
  if (magnitude_of(a) < magnitude_of(b)) return a;
  uint divisor = as_uint(b) & 0x7fffffu | 0x800000u;
  uint rest = (as_uint(a) & 0x7fffffu | 0x800000u) % divisor;
  int exponent = to_int(magnitude_of(b) >> 23);
  for (int left = to_int(magnitude_of(a) >> 23) - exponent; left > 0; left -= 8) {
    rest = (rest << min(left, 8)) % divisor;
  }
  return signed_as(scaled(to_float(rest), exponent - 150), a);
}

FUNCTION float op_mod(float a, float b) {
  float rest = op_fmod(a, b);
  return is_true(rest) && is_negative(rest) != is_negative(b) ? rest + b : rest;
}

FUNCTION float op_tanh(float a) {
  float less_one = exp_less_one(-2.0f * absolute(a));
  return signed_as(absolute(less_one) / (less_one + 2.0f), a);
}

FUNCTION float op_cosh(float a) { return scaled_exp(a, -1) + scaled_exp(-a, -1); }

FUNCTION float op_sinh(float a) {
  return magnitude_of(a) < as_uint(1.0f) ? 0.5f * (exp_less_one(a) - exp_less_one(-a))
                                         : scaled_exp(a, -1) - scaled_exp(-a, -1);
}

FUNCTION float op_asinh(float a) {
  float x = absolute(a);
  return signed_as(magnitude_of(a) > as_uint(1e6f)
                       ? op_log(x) + 0.693147181f
                       : log_one_plus(x + x * x / (1.0f + sqrt(1.0f + x * x))), a);
}

FUNCTION float op_acosh(float a) {
  if (to_int(as_uint(a)) < to_int(as_uint(1.0f))) return NOT_A_NUMBER;
  float x = a - 1.0f;
  return magnitude_of(a) > as_uint(1e6f) ? op_log(a) + 0.693147181f
                                         : log_one_plus(x + sqrt(x * (a + 1.0f)));
}

FUNCTION float op_atanh(float a) {
  float x = absolute(a);
  if (magnitude_of(a) > as_uint(1.0f)) return NOT_A_NUMBER;
  return signed_as(x == 1.0f ? UNBOUNDED : 0.5f * log_one_plus(2.0f * x / (1.0f - x)), a);
}

// The i-th 32 bits of 2^-32 / (2 pi).
FUNCTION uint turn_bits(int i) {
  return i == 0 ? 0u : i == 1 ? 0x28be60dbu : i == 2 ? 0x9391054au : i == 3 ? 0x7f09d5f4u
       : i == 4 ? 0x7d4d3770u : i == 5 ? 0x36d8a566u : 0x4f10e410u;
}

// With `|` it would compile to a funnel shift, which Oclgrind can't run.
FUNCTION uint turn_bits_from(int bit) {
  return (turn_bits(bit >> 5) << (bit & 31)) + (turn_bits((bit >> 5) + 1) >> 1 >> (31 - (bit & 31)));
}

// The sine of |a| and some quarter turns. Whole turns fall off the top of a product of integers.
FUNCTION float sine_after(float a, uint quarters) {
  float x = absolute(a);
  if (x > 0.78f) {
    int bit = to_int(magnitude_of(a) >> 23) - 118;
    uint significand = as_uint(a) & 0x7fffffu | 0x800000u;
    uint low = turn_bits_from(bit + 32);
    uint turn = significand * turn_bits_from(bit) + mul_hi(significand, low);
    uint nearest = (turn + 0x20000000u) >> 30;
    x = (to_float(to_int(turn - (nearest << 30))) + to_float(significand * low) * 2.32830644e-10f) *
        1.46291808e-9f;
    quarters += nearest;
  }
  float t = x * x;
  float sine = x * (1.0f - t * (1.0f / 6.0f - t * (1.0f / 120.0f - t * (1.0f / 5040.0f - t * (1.0f / 362880.0f)))));
  float cosine = 1.0f - t * (0.5f - t * (1.0f / 24.0f - t * (1.0f / 720.0f - t * (1.0f / 40320.0f))));
  float value = (quarters & 1u) == 0u ? sine : cosine;
  return !is_bounded(a) ? NOT_A_NUMBER : (quarters & 2u) == 0u ? value : -value;
}

FUNCTION float op_sin(float a) { return signed_as(sine_after(a, 0u), a); }
FUNCTION float op_cos(float a) { return sine_after(a, 1u); }
FUNCTION float op_tan(float a) { return op_sin(a) / op_cos(a); }

// The angle of the point (x, y), where neither is negative and the larger is of a usual size.
FUNCTION float angle_of(float x, float y) {
  float low = min(x, y);
  float high = max(x, y);
  bool is_steep = low > 0.41421356f * high;
  float s = is_steep ? (low - high) / (low + high) : low / high;
  float t = s * s;
  float rest = 1.0f / 9.0f - t * (1.0f / 11.0f - t * (1.0f / 13.0f - t * (1.0f / 15.0f)));
  float angle = s * (1.0f - t * (1.0f / 3.0f - t * (0.2f - t * (1.0f / 7.0f - t * rest))));
  if (is_steep) angle += 0.785398163f;
  return y > x ? 1.57079633f - angle : angle;
}

FUNCTION float op_atan(float a) {
  return or_nan(a, signed_as(angle_of(1.0f, min(absolute(a), 1e20f)), a));
}

FUNCTION float op_asin(float a) {
  if (magnitude_of(a) > as_uint(1.0f)) return NOT_A_NUMBER;
  return signed_as(angle_of(sqrt((1.0f - a) * (1.0f + a)), absolute(a)), a);
}

FUNCTION float op_acos(float a) {
  if (magnitude_of(a) > as_uint(1.0f)) return NOT_A_NUMBER;
  return 2.0f * angle_of(sqrt(1.0f + a), sqrt(1.0f - a));
}

// The share of a normal distribution that lies past a, from 0 to 14. The fit is good to 2e-7.
FUNCTION float normal_tail(float a) {
  float high = 0.00782440055f + a * (-0.000689644938f + a * 2.38989767e-5f);
  return exp2(-1.0f + a * (-1.15112197f + a * (-0.459040845f + a * (-0.0530288447f + a * high))));
}

FUNCTION float op_erf(float a) {
  float t = a * a;
  float high = -0.0268661706f + t * (0.00522397762f - t * 0.000854832702f);
  float series = a * (1.12837917f + t * (-0.376126389f + t * (0.112837917f + t * high)));
  float tail = normal_tail(min(absolute(a) * 1.41421356f, 12.0f));
  return magnitude_of(a) < as_uint(0.5f) ? series : or_nan(a, signed_as(1.0f - 2.0f * tail, a));
}

FUNCTION float op_gelu(float a) {
  float x = min(absolute(a), 14.0f);
  return op_relu(a) - x * normal_tail(x);
}

// x / (1 + e^t), which keeps a NaN in x or t.
FUNCTION float gate(float x, float t) {
  return as_uint(t) - as_uint(87.0f) <= 0x7f800000u - as_uint(87.0f) ? 0.0f : x / (1.0f + rough_exp(t));
}

FUNCTION float op_sigmoid(float a) { return gate(1.0f, -a); }
FUNCTION float op_silu(float a) { return gate(a, -a); }
FUNCTION float op_gelu_tanh(float a) { return gate(a, a * (-1.59576912f - 0.0713548163f * a * a)); }
FUNCTION float op_softplus(float a) { return op_relu(a) + log_one_plus(op_exp(-absolute(a))); }
FUNCTION float op_elu(float a, float scale) { return is_negative(a) ? exp_less_one(a) * scale : a; }

FUNCTION float op_mish(float a) {
  float e = op_exp(min(a, 20.0f));
  float n = e * (e + 2.0f);
  return or_nan(a, max(a, -100.0f) * (n / (n + 2.0f)));
}
