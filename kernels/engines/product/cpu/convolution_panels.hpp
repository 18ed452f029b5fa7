// A convolution's weights as one matrix for each group: the depth runs over taps, in the order of
// tap_runs.hpp, and within each over channels.
#pragma once

#include "kernels/backends/cpu/schedule.hpp"
#include "kernels/engines/copy/cpu/simd/moves.hpp"
#include "kernels/engines/product/cpu/panels.hpp"
#include "kernels/geometry/convolution.hpp"

namespace hone::internal::cpu {

// The weights as they were given, read in blocks with the outputs running fastest.
class GivenWeights {
 public:
  // Every tap of some outputs and channels of one group.
  struct Block {
    Index group = 0;
    Index output = 0;
    Index outputs = 0;
    Index channel = 0;
    Index channels = 0;
  };

  GivenWeights(const Convolution& conv, const Constants& constants, Isa isa);

  // To `to[tap * tap_pitch + channel * channel_pitch + output]`, with the taps in the order of
  // runs.
  void load(const Block& block, float* to, Index tap_pitch, Index channel_pitch) const;

 private:
  const Convolution& conv_;
  Moves moves_;
  std::span<const std::byte> given_;
  std::vector<std::byte> aligned_;  // A copy, if they were not.
};

inline Panels::Sizes panel_sizes(const Convolution& conv) {
  return {conv.groups, conv.terms(), conv.group_outputs()};
}

// On the config's threads, and with its tile unless another is given.
Result<Panels> pack_panels(const Problem& problem, const Convolution& conv,
                           const Constants& constants, CpuDevice& device, const Config& config,
                           std::optional<Tile> own_tile = {});

}  // namespace hone::internal::cpu
