#include "kernels/engines/product/cpu/simd/winograd_transforms.hpp"

#include <array>
#include <cmath>

#include "kernels/backends/cpu/simd/targets.hpp"

#undef HWY_TARGET_INCLUDE
#define HWY_TARGET_INCLUDE "kernels/engines/product/cpu/simd/winograd_transforms.cpp"
#include <hwy/foreach_target.h>

#include "kernels/engines/pointwise/cpu/simd/epilogue-inl.hpp"

HWY_BEFORE_NAMESPACE();
namespace hone::internal::cpu::HWY_NAMESPACE {
namespace {

// a + factor * b
HWY_INLINE Vector plus(Vector a, float factor, Vector b) { return hn::MulAdd(splat(factor), b, a); }

// Output j has the coefficients of the product of (x - p) over the points p other than the j-th.
// Opposite points share their even and odd parts.
template <int kSide>
HWY_INLINE void spread(const Vector (&d)[kSide], Vector (&out)[kSide]) {
  if constexpr (kSide == 4) {
    out[0] = d[2] - d[0];
    out[1] = d[2] + d[1];
    out[2] = d[2] - d[1];
    out[3] = d[3] - d[1];
  } else if constexpr (kSide == 5) {
    out[3] = d[3] - d[1];
    out[0] = plus(out[3], 2, d[0] - d[2]);
    out[1] = plus(d[3] - d[2], -2, d[1]);
    out[2] = plus(plus(d[3], -3, d[2]), 2, d[1]);
    out[4] = plus(d[4] - d[2], -2, out[3]);
  } else if constexpr (kSide == 6) {
    const Vector even1 = plus(d[4], -4, d[2]);
    const Vector odd1 = plus(d[3], -4, d[1]);
    const Vector even2 = d[4] - d[2];
    const Vector odd2 = d[3] - d[1];
    out[0] = plus(even2, 4, d[0] - d[2]);
    out[1] = even1 + odd1;
    out[2] = even1 - odd1;
    out[3] = plus(even2, 2, odd2);
    out[4] = plus(even2, -2, odd2);
    out[5] = plus(d[5] - d[3], -4, odd2);
  } else {
    const Vector even1 = plus(d[6] + d[2], -4.25F, d[4]);
    const Vector odd1 = plus(d[5] + d[1], -4.25F, d[3]);
    const Vector even2 = plus(plus(d[6], 0.25F, d[2]), -1.25F, d[4]);
    const Vector odd2 = plus(plus(d[5], 0.25F, d[1]), -1.25F, d[3]);
    const Vector even3 = plus(plus(d[6], 4, d[2]), -5, d[4]);
    const Vector odd3 = plus(plus(d[5], 4, d[1]), -5, d[3]);
    out[0] = plus(d[6] - d[0], 5.25F, d[2] - d[4]);
    out[1] = even1 + odd1;
    out[2] = even1 - odd1;
    out[3] = plus(even2, 2, odd2);
    out[4] = plus(even2, -2, odd2);
    out[5] = plus(even3, 0.5F, odd3);
    out[6] = plus(even3, -0.5F, odd3);
    out[7] = plus(d[7] - d[1], 5.25F, d[3] - d[5]);
  }
}

// Output i sums each point's value times the point to the power i.
template <int kSide, int kOutputs>
HWY_INLINE void gather(const Vector (&v)[kSide], Vector (&out)[kOutputs]) {
  HONE_UNROLL
  for (int i = 0; i < kOutputs; ++i) {
    const auto pair = [&](int j)
                          HWY_ATTR { return i % 2 == 0 ? v[j] + v[j + 1] : v[j] - v[j + 1]; };
    const auto power = static_cast<float>(1 << i);
    Vector sum = pair(1);
    if constexpr (kSide == 5) sum = plus(sum, power, v[3]);
    if constexpr (kSide >= 6) sum = plus(sum, power, pair(3));
    if constexpr (kSide == 8) sum = plus(sum, 1 / power, pair(5));
    if (i == 0) sum = sum + v[0];
    out[i] = i == kOutputs - 1 ? sum + v[kSide - 1] : sum;
  }
}

template <int kSide, typename Load>
HWY_INLINE void transform_lanes(Load load_pixel, float* to, Index stride) {
  Vector half[kSide][kSide];
  for (int x = 0; x < kSide; ++x) {
    Vector column[kSide];
    Vector spread_column[kSide];
    HONE_UNROLL
    for (int y = 0; y < kSide; ++y) column[y] = load_pixel(y * kSide + x);
    spread(column, spread_column);
    HONE_UNROLL
    for (int y = 0; y < kSide; ++y) half[y][x] = spread_column[y];
  }
  for (int y = 0; y < kSide; ++y) {
    Vector row[kSide];
    spread(half[y], row);
    HONE_UNROLL
    for (int x = 0; x < kSide; ++x, to += stride) store(row[x], to);
  }
}

template <int kSide>
void transform_input(const float* const* pixels, Index channels, float* transformed, Index stride) {
  Index c = 0;
  for (; c + kLanes <= channels; c += kLanes) {
    transform_lanes<kSide>([=](int i) HWY_ATTR { return load(pixels[i] + c); }, transformed + c,
                           stride);
  }
  if (c == channels) return;
  transform_lanes<kSide>([=](int i) HWY_ATTR { return load_first(pixels[i] + c, channels - c); },
                         transformed + c, stride);
}

HWY_NOINLINE void activate_pixels(float* const* pixels, Index count, Index channels,
                                  const Epilogue& activation) {
  float* wanted[kMostWinogradSide * kMostWinogradSide];
  float** const end = std::remove_copy(pixels, pixels + count, wanted, nullptr);
  activate_runs(wanted, wanted, end - wanted, channels, activation);
}

template <int kSide, int kOutputs>
void transform_output(const float* transformed, Index stride, const float* bias, Index channels,
                      const Epilogue& activation, float* const* pixels) {
  const Clamp clamp(activation);
  for (Index c = 0; c < channels; c += kLanes) {
    Vector half[kOutputs][kSide];
    const float* from = transformed + c;
    for (int y = 0; y < kSide; ++y) {
      Vector row[kSide];
      Vector gathered[kOutputs];
      HONE_UNROLL
      for (int x = 0; x < kSide; ++x, from += stride) row[x] = load(from);
      gather(row, gathered);
      HONE_UNROLL
      for (int x = 0; x < kOutputs; ++x) half[x][y] = gathered[x];
    }
    const Vector offset = load(bias + c);
    for (int x = 0; x < kOutputs; ++x) {
      Vector column[kOutputs];
      gather(half[x], column);
      if (c + kLanes <= channels) {
        HONE_UNROLL
        for (int y = 0; y < kOutputs; ++y) {
          if (float* to = pixels[y * kOutputs + x]) store(clamp(column[y] + offset), to + c);
        }
        continue;
      }
      float lanes[kOutputs][kLanes];
      HONE_UNROLL
      for (int y = 0; y < kOutputs; ++y) store(column[y] + offset, lanes[y]);
      for (int y = 0; y < kOutputs; ++y) {
        float* to = pixels[y * kOutputs + x];
        if (to != nullptr) clamp_row(lanes[y], to + c, std::min(kLanes, channels - c), activation);
      }
    }
  }
  if (!activation.is_clamp()) activate_pixels(pixels, kOutputs * kOutputs, channels, activation);
}

template <int kOutputs, int kTaps>
constexpr WinogradTransforms kTransforms{transform_input<kOutputs + kTaps - 1>,
                                         transform_output<kOutputs + kTaps - 1, kOutputs>};

}  // namespace

WinogradTransforms transforms(int m, int r) {
  if (r == 2) return m == 3 ? kTransforms<3, 2> : (m == 4 ? kTransforms<4, 2> : kTransforms<5, 2>);
  if (m <= 3) return m == 2 ? kTransforms<2, 3> : kTransforms<3, 3>;
  return m == 4 ? kTransforms<4, 3> : kTransforms<6, 3>;
}

}  // namespace hone::internal::cpu::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#if HWY_ONCE
namespace hone::internal::cpu {

WinogradTransforms winograd_transforms(Isa isa, int m, int r) {
  return HONE_FOR_ISA(isa, transforms)(m, r);
}

std::vector<double> winograd_weight_matrix(int m, int r) {
  constexpr std::array kPoints{0.0, 1.0, -1.0, 2.0, -2.0, 0.5, -0.5};
  const int finite = m + r - 2;
  std::vector<double> matrix((finite + 1) * r);
  for (int j = 0; j < finite; ++j) {
    double divisor = 1;
    for (int i = 0; i < finite; ++i) divisor *= i == j ? 1 : kPoints[j] - kPoints[i];
    for (int k = 0; k < r; ++k) matrix[j * r + k] = std::pow(kPoints[j], k) / divisor;
  }
  matrix.back() = 1;
  return matrix;
}

}  // namespace hone::internal::cpu
#endif
