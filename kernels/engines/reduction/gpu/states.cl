// The state of a fold: what is known of a line from some of its elements, in up to four words. Any
// two merge, in any order. A value is the bits of an f32, or an i32.
//
// GLSL may assume that there are no NaNs, so whatever compares them does it with integers.

#define NAN_BITS 0x7fffffffu
#define INFINITY_BITS 0x7f800000u
#define LOWEST_BITS 0xff7fffffu

FUNCTION uint4 pair(uint x, uint y) { return make_uint4(x, y, 0u, 0u); }
FUNCTION uint4 floats(float x, float y) { return pair(as_uint(x), as_uint(y)); }

#if defined(KIND_MAX) || defined(KIND_MIN) || defined(KIND_ARGMAX) || defined(KIND_ARGMIN)

// A rank, which is highest for a NaN and then for the extreme that is sought, and a place.
#define NO_STATE pair(0x80000000u, TAKES_LAST == 1 ? 0xffffffffu : 0x7fffffffu)

FUNCTION uint4 state_of(uint value, int place) {
#if IS_FLOAT
  uint size = value & 0x7fffffffu;
  uint rank = size > INFINITY_BITS ? NAN_BITS : to_int(value >> 31) == SEEKS_LEAST ? size : 0u - size;
#else
  uint rank = SEEKS_LEAST == 1 ? ~value : value;
#endif
  return pair(rank, to_uint(place));
}

FUNCTION uint4 merged(uint4 a, uint4 b) {
#if defined(KIND_MAX) || defined(KIND_MIN)
  return pair(to_uint(max(to_int(a.x), to_int(b.x))), 0u);
#else
  bool has_place = TAKES_LAST == 1 ? to_int(b.y) > to_int(a.y) : to_int(b.y) < to_int(a.y);
  return to_int(b.x) > to_int(a.x) || (b.x == a.x && has_place) ? b : a;
#endif
}

FUNCTION uint result_of(uint4 state) {
#if defined(KIND_ARGMAX) || defined(KIND_ARGMIN)
  return state.y;
#elif IS_FLOAT
  int rank = SEEKS_LEAST == 1 ? -to_int(state.x) : to_int(state.x);
  return rank < 0 ? to_uint(-rank) | 0x80000000u : to_uint(rank);
#else
  return SEEKS_LEAST == 1 ? ~state.x : state.x;
#endif
}

#elif defined(KIND_PRODUCT)

#define NO_STATE pair(IS_FLOAT == 1 ? as_uint(1.0f) : 1u, 0u)
FUNCTION uint4 state_of(uint value, int place) { return pair(value, 0u); }
FUNCTION uint4 merged(uint4 a, uint4 b) {
  return pair(IS_FLOAT == 1 ? as_uint(as_float(a.x) * as_float(b.x)) : a.x * b.x, 0u);
}
FUNCTION uint result_of(uint4 state) { return state.x; }

#elif defined(KIND_SOFTMAX) || defined(KIND_LOG_SOFTMAX)

// The largest finite value, and the sum of the exponentials below it.
#define NO_STATE pair(LOWEST_BITS, 0u)

FUNCTION uint4 state_of(uint value, int place) {
  if ((value & INFINITY_BITS) != INFINITY_BITS) return pair(value, as_uint(1.0f));
  return pair(LOWEST_BITS, value == (INFINITY_BITS | 0x80000000u) ? 0u : NAN_BITS);
}

FUNCTION uint4 merged(uint4 a, uint4 b) {
  bool rises = as_float(b.x) > as_float(a.x);
  uint4 high = rises ? b : a;
  uint4 low = rises ? a : b;
  float share = exp(as_float(low.x) - as_float(high.x));
  return floats(as_float(high.x), as_float(high.y) + as_float(low.y) * share);
}

FUNCTION float4 terms_of(uint4 state) {
  float total = as_float(state.y);
#ifdef KIND_SOFTMAX
  float term = 1.0f / total;
#else
  float term = log(total);
#endif
  bool is_sound = state.y != 0u && state.y < INFINITY_BITS;
  return make_float4(as_float(state.x), is_sound ? term : as_float(state.y | NAN_BITS), 0.0f, 0.0f);
}

FUNCTION float mapped(float value, float4 terms) {
#ifdef KIND_SOFTMAX
  return exp(value - terms.x) * terms.y;
#else
  return (value - terms.x) - terms.y;
#endif
}

#elif defined(KIND_NORMALISE)

// One of the values, the mean less that, the sum of the squares about the mean, and the count.
// Working from a value of the line, a large offset costs no precision.
#define NO_STATE NO_BITS

FUNCTION uint4 state_of(uint value, int place) {
  uint mean = (value & INFINITY_BITS) == INFINITY_BITS ? NAN_BITS : 0u;
  return make_uint4(value, mean, 0u, as_uint(1.0f));
}

FUNCTION uint4 merged(uint4 a, uint4 b) {
  float4 x = as_float4(a);
  float4 y = as_float4(b);
  float count = x.w + y.w;
  float gap = (y.x - x.x) + (y.y - x.y);
  float shift = gap * (y.w / count);
  uint4 both = as_uint4(make_float4(x.x, x.y + shift, x.z + y.z + gap * shift * x.w, count));
  return a.w == 0u ? b : b.w == 0u ? a : both;
}

FUNCTION float4 terms_of(uint4 state) {
  float4 x = as_float4(state);
  return make_float4(x.x, x.y, 1.0f / sqrt(x.z / x.w + as_float(to_uint(EPSILON_BITS))), 0.0f);
}

FUNCTION float mapped(float value, float4 terms) { return ((value - terms.x) - terms.y) * terms.z; }

#elif IS_FLOAT

#define NO_STATE NO_BITS

FUNCTION uint4 state_of(uint value, int place) {
#ifdef KIND_RMS
  return floats(as_float(value) * as_float(value), 0.0f);
#else
  return pair(value, 0u);
#endif
}

FUNCTION uint4 merged(uint4 a, uint4 b) { return floats(as_float(a.x) + as_float(b.x), 0.0f); }

FUNCTION uint result_of(uint4 state) { return as_uint(as_float(state.x) / to_float(DIVISOR)); }

FUNCTION float4 terms_of(uint4 state) {
  float spread = sqrt(as_float(result_of(state)) + as_float(to_uint(EPSILON_BITS)));
  return make_float4(1.0f / spread, 0.0f, 0.0f, 0.0f);
}

FUNCTION float mapped(float value, float4 terms) { return value * terms.x; }

#else

// A sum of 64 bits, low word first.
#define NO_STATE NO_BITS
FUNCTION uint4 state_of(uint value, int place) { return pair(value, 0u - (value >> 31)); }
FUNCTION uint4 merged(uint4 a, uint4 b) {
  return pair(a.x + b.x, a.y + b.y + (a.x + b.x < a.x ? 1u : 0u));
}

// By long division, of which the quotient has 32 bits.
FUNCTION uint result_of(uint4 state) {
  if (DIVISOR == 1) return state.x;
  bool is_below = to_int(state.y) < 0;
  uint4 size = is_below ? merged(pair(~state.x, ~state.y), pair(1u, 0u)) : state;
  uint low = size.x;
  uint rest = size.y;
  for (int i = 0; i < 32; ++i) {
    rest = rest << 1 | size.x >> (31 - i) & 1u;  // Oclgrind has no funnel shift.
    bool fits = rest >= to_uint(DIVISOR);
    low = low << 1 | (fits ? 1u : 0u);
    rest -= fits ? to_uint(DIVISOR) : 0u;
  }
  return is_below ? 0u - low : low;
}

#endif
