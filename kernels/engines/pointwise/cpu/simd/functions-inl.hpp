// The functions of an expression that are worth having on whole vectors. Each is good to about
// 1e-6, and keeps a NaN.
#if defined(HONE_FUNCTIONS_INL) == defined(HWY_TARGET_TOGGLE)
#ifdef HONE_FUNCTIONS_INL
#undef HONE_FUNCTIONS_INL
#else
#define HONE_FUNCTIONS_INL
#endif

#include "kernels/backends/cpu/simd/vector-inl.hpp"

HWY_BEFORE_NAMESPACE();
namespace hone::internal::cpu::HWY_NAMESPACE::functions {

constexpr float kLog2E = 1.44269504F;

HWY_INLINE Vector below(Vector x, float bound, Vector yes, Vector no) {
  return hn::IfThenElse(hn::Lt(x, splat(bound)), yes, no);
}

// log((1 + s) / (1 - s)), for |s| < 0.18.
HWY_INLINE Vector log_ratio(Vector s) {
  return s * polynomial(s * s, 2, 2.0F / 3, 2.0F / 5, 2.0F / 7, 2.0F / 9);
}

HWY_INLINE Vector log(Vector x) {
  const hn::RebindToSigned<Floats> integers;
  const auto bits = hn::BitCast(integers, x);
  const auto power = hn::ShiftRight<23>(bits - hn::Set(integers, 0x3f3504f3));  // The root of 1/2.
  const Vector rest = hn::BitCast(Floats{}, bits - hn::ShiftLeft<23>(power));
  const Vector result = hn::MulAdd(hn::ConvertTo(Floats{}, power), splat(0.693147181F),
                                   log_ratio((rest - splat(1)) / (rest + splat(1))));
  const Vector edge =
      below(x, 0, splat(std::numeric_limits<float>::quiet_NaN()), splat(-kInfinity));
  return below(x, std::numeric_limits<float>::min(), edge, below(x, kInfinity, result, x));
}

HWY_INLINE Vector exp_less_one(Vector x) {
  const Vector series = x * polynomial(x, 1, 1.0F / 2, 1.0F / 6, 1.0F / 24, 1.0F / 120, 1.0F / 720);
  return below(hn::Abs(x), 0.3F, series, exponential(x) - splat(1));
}

// A ratio of polynomials, fitted up to 9, past which it rounds to one.
HWY_INLINE Vector tanh(Vector x) {
  x = Clamp(-9, 9)(x);
  const Vector square = x * x;
  return Clamp(-1, 1)(
      x * polynomial(square, 1, 0.133839804F, 0.00349899624F, 2.06612653e-5F, 1.34198259e-8F) /
      polynomial(square, 1, 0.467173019F, 0.025890207F, 0.000329103864F, 7.80473096e-7F));
}

// The share of a normal distribution that lies past a, from 0 to 14. The fit is good to 2e-7.
HWY_INLINE Vector normal_tail(Vector a) {
  return power_of_two(polynomial(a, -1, -1.15112197F, -0.459040846F, -0.0530288447F, 0.00782440055F,
                                 -0.000689644937F, 2.38989767e-5F));
}

HWY_INLINE Vector erf(Vector x) {
  const Vector series = x * polynomial(x * x, 1.12837917F, -0.376126389F, 0.112837917F,
                                       -0.0268661706F, 0.00522397762F, -0.000854832702F);
  const Vector tail = normal_tail(at_most(hn::Abs(x) * splat(1.41421356F), splat(14)));
  return below(hn::Abs(x), 0.5F, series, hn::CopySign(hn::NegMulAdd(splat(2), tail, splat(1)), x));
}

HWY_INLINE Vector gelu(Vector x) {
  const Vector a = at_most(hn::Abs(x), splat(14));
  return hn::NegMulAdd(a, normal_tail(a), at_least(x, splat(0)));
}

// x / (1 + 2^t). Where it is used, that is zero below -100.
HWY_INLINE Vector gate(Vector x, Vector t) {
  return at_least(x, splat(-100)) / (splat(1) + power_of_two(t));
}

HWY_INLINE Vector sigmoid(Vector x) {
  return splat(1) / (splat(1) + power_of_two(x * splat(-kLog2E)));
}
HWY_INLINE Vector silu(Vector x) { return gate(x, x * splat(-kLog2E)); }

HWY_INLINE Vector gelu_tanh(Vector x) {
  return gate(x, x * polynomial(x * x, -2.3022082F, -0.10294324F));
}

HWY_INLINE Vector hardsigmoid(Vector x) {
  return at_most(at_least(polynomial(x, 0.5F, 1.0F / 6), splat(0)), splat(1));
}

HWY_INLINE Vector hardswish(Vector x) { return at_least(x, splat(-3)) * hardsigmoid(x); }

HWY_INLINE Vector softplus(Vector x) {
  const Vector e = exponential(hn::Neg(hn::Abs(x)));
  return at_least(x, splat(0)) + below(e, 0.4F, log_ratio(e / (e + splat(2))), log(splat(1) + e));
}

HWY_INLINE Vector mish(Vector x) {
  const Vector e = exponential(at_most(x, splat(20)));
  const Vector n = e * (e + splat(2));
  return at_least(x, splat(-100)) * (n / (n + splat(2)));
}

HWY_INLINE Vector leaky_relu(Vector x, Vector slope) { return below(x, 0, x * slope, x); }
HWY_INLINE Vector elu(Vector x, Vector scale) { return below(x, 0, exp_less_one(x) * scale, x); }

}  // namespace hone::internal::cpu::HWY_NAMESPACE::functions
HWY_AFTER_NAMESPACE();

#endif
