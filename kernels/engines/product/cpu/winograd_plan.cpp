#include "kernels/engines/product/cpu/winograd_plan.hpp"

#include <algorithm>
#include <array>

#include "kernels/engines/product/cpu/simd/winograd_transforms.hpp"

namespace hone::internal::cpu {
namespace {

Index divide_down(Index value, Index divisor) {
  return value >= 0 ? value / divisor : -divide_up(-value, divisor);
}

WinogradPlan::Axis axis_of(const Convolution& conv, Index Size2::* axis, Index pad, int m, int r) {
  const Index outputs = conv.output.*axis;
  if (!conv.transposed) {
    const Index d = conv.dilation.*axis;
    return {.tiles = outputs / (m * d) * d + std::min(outputs % (m * d), d),
            .input_step = d,
            .output_step = d,
            .first = {-pad, 0},
            .side = m,
            .interleaved = d};
  }
  // Output q * s + phase - pad reads inputs q - r + 1 to q.
  const Index s = conv.stride.*axis;
  const Index low = divide_down(pad, s);
  const Index high = divide_down(outputs - 1 + pad, s);
  return {.tiles = divide_up(high - low + 1, m),
          .phases = s,
          .output_step = s,
          .first = {low - r + 1, low * s - pad},
          .side = m};
}

}  // namespace

WinogradPlan::Axis::Origin WinogradPlan::Axis::origin(Index tile) const {
  const Index lot = tile / interleaved * side;
  const Index within = tile % interleaved;
  return {first.input + lot * input_step + within, first.output + lot * output_step + within};
}

std::optional<int> WinogradPlan::taps_of(const Convolution& conv) {
  if (conv.groups != 1) return std::nullopt;
  if (!conv.transposed) {
    return conv.kernel == Size2{3, 3} && conv.stride.area() == 1 ? std::optional(3) : std::nullopt;
  }
  const Index r = divide_up(conv.kernel.height, conv.stride.height);
  const bool suits = conv.dilation.area() == 1 && (r == 2 || r == 3) &&
                     r == divide_up(conv.kernel.width, conv.stride.width);
  return suits ? std::optional(static_cast<int>(r)) : std::nullopt;
}

WinogradPlan::WinogradPlan(const Convolution& convolution, Index outputs)
    : conv(convolution),
      m(static_cast<int>(outputs)),
      r(*taps_of(conv)),
      rows(axis_of(conv, &Size2::height, conv.pad.top, m, r)),
      columns(axis_of(conv, &Size2::width, conv.pad.left, m, r)) {}

Panels::Sizes WinogradPlan::panel_sizes(Isa isa) const {
  return {phases() * positions(), conv.channels, round_up(conv.out_channels, lanes_of(isa))};
}

Result<Panels> WinogradPlan::transform_weights(const std::vector<float>& weights, Isa isa,
                                               Tile tile) const {
  HONE_ASSIGN(Panels panels, Panels::allocate(isa, panel_sizes(isa), tile));
  const std::vector<double> matrix = winograd_weight_matrix(m, r);
  const auto tap_of = [&](const Axis& axis, Index phase, int i) {
    return conv.transposed ? phase + (r - 1 - i) * axis.phases : i;
  };
  // Several output channels at a time, in loops of a fixed length that the compiler vectorises.
  constexpr Index kRun = 8;
  using Run = std::array<double, kRun>;
  const auto combine = [&](int row, const std::array<Run, 3>& taps) {
    Run sum{};
    for (int k = 0; k < r; ++k) {
      for (Index i = 0; i < kRun; ++i) sum[i] += matrix[row * r + k] * taps[k][i];
    }
    return sum;
  };
  std::vector<Panels::Column> targets(positions());
  for (Index phase = 0; phase < phases(); ++phase) {
    for (Index first = 0, count = 0; first < conv.out_channels; first += count) {
      count = std::min({kRun, conv.out_channels - first, tile.columns - first % tile.columns});
      for (Index i = 0; i < positions(); ++i)
        targets[i] = panels.column(phase * positions() + i, first);
      for (Index channel = 0; channel < conv.channels; ++channel) {
        std::array<std::array<Run, 3>, kMostWinogradSide> half;
        for (int y = 0; y < r; ++y) {
          std::array<Run, 3> taps{};
          for (int x = 0; x < r; ++x) {
            const Index ky = tap_of(rows, phase / columns.phases, y);
            const Index kx = tap_of(columns, phase % columns.phases, x);
            if (ky >= conv.kernel.height || kx >= conv.kernel.width) continue;
            for (Index i = 0; i < count; ++i) {
              taps[x][i] =
                  weights[conv.weight_index(0, first + i, channel, ky * conv.kernel.width + kx)];
            }
          }
          for (int x = 0; x < side(); ++x) half[x][y] = combine(x, taps);
        }
        for (int y = 0; y < side(); ++y) {
          for (int x = 0; x < side(); ++x) {
            std::copy_n(combine(y, half[x]).begin(), count, &targets[y * side() + x][channel]);
          }
        }
      }
    }
  }
  return panels;
}

}  // namespace hone::internal::cpu
