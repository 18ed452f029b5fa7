#include "kernels/engines/product/cpu/convolution_panels.hpp"

#include "kernels/geometry/tap_runs.hpp"

namespace hone::internal::cpu {

Result<Panels> pack_panels(const Problem& problem, const Convolution& conv,
                           const Constants& constants, Isa isa, Tile tile) {
  HONE_ASSIGN(Panels panels, Panels::allocate(isa, panel_sizes(conv), tile));
  const std::vector<float> values = weights_as_floats(problem, constants);
  const std::vector<float> bias = bias_as_floats(problem, constants);
  const Index channels = conv.group_channels();
  const Index outputs = conv.group_outputs();
  const Index out_step = conv.weight_index(0, 1, 0, 0);
  for (Index group = 0; group < conv.groups; ++group) {
    for (Index first = 0; first < outputs; first += tile.columns) {
      const Panels::Column column = panels.column(group, first);
      const Index count = std::min(tile.columns, outputs - first);
      std::copy_n(&bias[group * outputs + first], count, &column.bias());
      for (Index channel = 0; channel < channels; ++channel) {
        for (Index tap = 0; tap < conv.kernel.area(); ++tap) {
          const float* from =
              &values[conv.weight_index(group, first, channel, weight_tap(conv, tap))];
          float* row = &column[tap * channels + channel];
          for (Index i = 0; i < count; ++i) row[i] = from[i * out_step];
        }
      }
    }
  }
  return panels;
}

}  // namespace hone::internal::cpu
