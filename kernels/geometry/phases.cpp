#include "kernels/geometry/phases.hpp"

#include <algorithm>

namespace hone::internal {
namespace {

std::vector<Phase> phases_along(const Convolution& conv, Index Size2::* axis, Index pad) {
  const Index spread = conv.transposed ? conv.stride.*axis : 1;
  const Index step = conv.transposed ? 1 : conv.stride.*axis;
  std::vector<Phase> phases;
  phases.reserve(std::min(spread, conv.output.*axis));
  for (Index first = 0; first < std::min(spread, conv.output.*axis); ++first) {
    phases.push_back({divide_up(conv.output.*axis - first, spread), first, spread, step});
  }
  for (Index i = 0; i < conv.kernel.*axis; ++i) {
    const Index tap = conv.transposed ? conv.kernel.*axis - 1 - i : i;
    const Index reach = tap * conv.dilation.*axis - pad;
    const Index phase = (reach % spread + spread) % spread;
    if (phase >= std::ssize(phases)) continue;
    phases[phase].taps.push_back({tap, conv.transposed ? (phase - reach) / spread : reach});
  }
  return phases;
}

}  // namespace

Phases Phases::of(const Convolution& conv) {
  return {phases_along(conv, &Size2::height, conv.pad.top),
          phases_along(conv, &Size2::width, conv.pad.left)};
}

}  // namespace hone::internal
