#include "kernels/engines/product/cpu/convolution_panels.hpp"

#include <algorithm>

#include "kernels/geometry/tap_runs.hpp"

namespace hone::internal::cpu {

GivenWeights::GivenWeights(const Convolution& conv, const Constants& constants, Isa isa)
    : conv_(conv), moves_(moves_for(isa)), given_(constants[kWeights]) {
  if (reinterpret_cast<std::uintptr_t>(given_.data()) % element_bytes(conv.dtype) == 0) return;
  aligned_.assign(given_.begin(), given_.end());
  given_ = aligned_;
}

void GivenWeights::load(const Block& block, float* to, Index tap_pitch, Index channel_pitch) const {
  Box box{{block.outputs, conv_.weight_index(0, 1, 0, 0), 1},
          {conv_.kernel.area(), 1, conv_.transposed ? -tap_pitch : tap_pitch},
          {block.channels, conv_.weight_index(0, 0, 1, 0), channel_pitch}};
  if (box.rows.size == 1) std::swap(box.rows, box.layers);
  const Index first = conv_.weight_index(block.group, block.output, block.channel, 0);
  moves_.to_floats(conv_.dtype, box, &given_[first * element_bytes(conv_.dtype)],
                   to + weight_tap(conv_, 0) * tap_pitch);
}

Result<Panels> pack_panels(const Problem& problem, const Convolution& conv,
                           const Constants& constants, CpuDevice& device, const Config& config,
                           std::optional<Tile> own_tile) {
  const Tile tile = own_tile ? *own_tile : Tile::of(config);
  HONE_ASSIGN(Panels panels, Panels::allocate(device.isa(), panel_sizes(conv), tile));
  const GivenWeights weights(conv, constants, device.isa());
  const std::vector<float> bias = bias_as_floats(problem, constants);
  const Index channels = conv.group_channels();
  const Index outputs = conv.group_outputs();
  Schedule(device, config, conv.groups * panels.panels()).run([&](Piece piece) {
    for (Index unit = piece.begin; unit < piece.end; ++unit) {
      const Index group = unit / panels.panels();
      const Index first = unit % panels.panels() * tile.columns;
      const Index count = std::min(tile.columns, outputs - first);
      const Panels::Column column = panels.column(group, first);
      std::copy_n(&bias[group * outputs + first], count, &column.bias());
      weights.load({group, first, count, 0, channels}, &column[0], channels * column.stride,
                   column.stride);
    }
  });
  return panels;
}

}  // namespace hone::internal::cpu
