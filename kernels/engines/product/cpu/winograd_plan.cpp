#include "kernels/engines/product/cpu/winograd_plan.hpp"

#include <algorithm>
#include <array>

#include "kernels/engines/copy/cpu/simd/blends.hpp"
#include "kernels/engines/product/cpu/simd/winograd_transforms.hpp"
#include "kernels/geometry/tap_runs.hpp"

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

// A block of channels of one panel at a time, which is one run in each position's matrix.
Result<Panels> WinogradPlan::transform_weights(const Constants& constants, CpuDevice& device,
                                               const Config& config) const {
  constexpr Index kRun = 512;
  const Isa isa = device.isa();
  const Tile tile = Tile::of(config);
  HONE_ASSIGN(Panels panels, Panels::allocate(isa, panel_sizes(isa), tile));
  const GivenWeights weights(conv, constants, isa);
  const Blends blends = blends_for(isa);
  const std::vector<double> matrix = winograd_weight_matrix(m, r);
  const Index taps = conv.kernel.area();

  // The scratch has a run for each tap, one of zeros, and r that are transformed across.
  const auto run_of = [&](Index phase, int y, int x) {
    if (!conv.transposed) return Index{y * r + x};
    const Index ky = phase / columns.phases + (r - 1 - y) * rows.phases;
    const Index kx = phase % columns.phases + (r - 1 - x) * columns.phases;
    if (ky >= conv.kernel.height || kx >= conv.kernel.width) return taps;
    return weight_tap(conv, ky * conv.kernel.width + kx);
  };
  const auto transform = [&](const GivenWeights::Block& block, Index count, float* scratch) {
    const auto combine = [&](int row, const auto& run, float* to) {
      std::array<WeightedRun, 3> runs;
      for (int k = 0; k < r; ++k) {
        runs[k] = {scratch + run(k) * kRun, static_cast<float>(matrix[row * r + k])};
      }
      blends.runs(std::span(runs).first(r), count, to);
    };
    for (Index phase = 0; phase < phases(); ++phase) {
      for (int x = 0; x < side(); ++x) {
        for (int y = 0; y < r; ++y) {
          combine(x, [&](int k) { return run_of(phase, y, k); }, scratch + (taps + 1 + y) * kRun);
        }
        for (int y = 0; y < side(); ++y) {
          const Index position = (phase * side() + y) * side() + x;
          combine(
              y, [&](int k) { return taps + 1 + k; },
              &panels.column(position, block.output)[block.channel]);
        }
      }
    }
  };
  Schedule(device, config, panels.panels()).run([&](Piece piece) {
    std::vector<float> scratch;
    for (Index panel = piece.begin; panel < piece.end; ++panel) {
      scratch.assign((taps + 1 + r) * kRun, 0);
      const Index first = panel * tile.columns;
      const Index width = panels.column(0, first).stride;
      for (Index channel = 0; channel < conv.channels; channel += kRun / width) {
        const GivenWeights::Block block{0, first, std::min(tile.columns, conv.out_channels - first),
                                        channel, std::min(kRun / width, conv.channels - channel)};
        weights.load(block, scratch.data(), kRun, width);
        transform(block, block.channels * width, scratch.data());
      }
    }
  });
  return panels;
}

}  // namespace hone::internal::cpu
