#include "kernels/geometry/tap_runs.hpp"

#include <algorithm>
#include <numeric>

namespace hone::internal {
namespace {

// A deconv is a conv of stride 1 over its input spread out by `spread`. Output o and tap k meet the
// spread input at o * stride - pad + k * dilation.
std::vector<TapRun> runs_along(const Convolution& conv, Index Size2::* axis, Index pad) {
  const Index outputs = conv.output.*axis;
  const Index kernel = conv.kernel.*axis;
  const Index dilation = conv.dilation.*axis;
  const Index stride = conv.transposed ? 1 : conv.stride.*axis;
  const Index spread = conv.transposed ? conv.stride.*axis : 1;
  if (conv.transposed) pad = (kernel - 1) * dilation - pad;
  const Index common = std::gcd(spread, dilation);

  std::vector<TapRun> runs;
  for (Index phase = 0; phase < std::min(spread, outputs); ++phase) {
    TapRun whole{.count = divide_up(outputs - phase, spread),
                 .output = phase,
                 .output_step = spread,
                 .input_step = stride,
                 .tap_step = spread / common,
                 .tap_input_step = dilation / common};
    const auto place = [&] { return phase * stride - pad + whole.tap * dilation; };
    while (whole.tap < kernel && place() % spread != 0) ++whole.tap;
    whole.taps = divide_up(kernel - whole.tap, whole.tap_step);
    whole.input = place() / spread;

    // How many of the phase's taps lie before the input's start, and before its end. Both only
    // fall.
    const auto bounds = [&](Index i) {
      const auto before = [&](Index edge) {
        const Index gap = std::max<Index>(edge - whole.input - i * stride, 0);
        return std::min(divide_up(gap, whole.tap_input_step), whole.taps);
      };
      return std::pair(before(0), before(conv.input.*axis));
    };
    for (Index first = 0, last = 0; first < whole.count; first = ++last) {
      for (Index step = whole.count; step > 0; step /= 2) {
        while (last + step < whole.count && bounds(last + step) == bounds(first)) last += step;
      }
      const auto [low, high] = bounds(first);
      TapRun& run = runs.emplace_back(whole);
      run.count = last - first + 1;
      run.output += first * spread;
      run.taps = high - low;
      run.tap = high > low ? whole.tap + low * whole.tap_step : 0;
      run.input = high > low ? whole.input + first * stride + low * whole.tap_input_step : 0;
      if (high == low) run.input_step = 0;
    }
  }
  return runs;
}

}  // namespace

std::vector<TapRun> row_runs(const Convolution& conv) {
  return runs_along(conv, &Size2::height, conv.pad.top);
}

std::vector<TapRun> column_runs(const Convolution& conv) {
  return runs_along(conv, &Size2::width, conv.pad.left);
}

Index most_run_pairs(const Convolution& conv) {
  const auto most = [&](Index Size2::* axis) {
    const Index phases = conv.transposed ? conv.stride.*axis : 1;
    const Index edges = 2 * (conv.kernel.*axis) * std::gcd(phases, conv.dilation.*axis);
    return std::min(conv.output.*axis, phases + std::min(edges, kMaxElements));
  };
  return most(&Size2::height) * most(&Size2::width);
}

double share_of_taps(const Convolution& conv) {
  const auto along = [&](Index Size2::* axis, Index pad) {
    constexpr Index kMostTaps = 1024;
    if (conv.kernel.*axis > kMostTaps) return 1.0;
    Index inside = 0;
    for (Index tap = 0; tap < conv.kernel.*axis; ++tap) {
      // The outputs whose tap falls before this input.
      const auto before = [&](Index input) {
        const Index distance = std::max<Index>(input + pad - tap * conv.dilation.*axis, 0);
        return std::min(divide_up(distance, conv.stride.*axis), conv.output.*axis);
      };
      inside += before(conv.input.*axis) - before(0);
    }
    return 1.0 * inside / (conv.kernel.*axis * conv.output.*axis);
  };
  return along(&Size2::height, conv.pad.top) * along(&Size2::width, conv.pad.left);
}

}  // namespace hone::internal
