// How Winograd's tiles cover a layer, and its transformed weights.
//
// A conv of dilation d is d x d interleaved plain ones, which share their weights. A deconv of
// stride s is s x s plain ones, one for each phase of its output, which share their input.
#pragma once

#include <optional>

#include "kernels/engines/product/cpu/convolution_panels.hpp"

namespace hone::internal::cpu {

struct WinogradPlan {
  // Element i of a tile is input `input + i * input_step`, or output `output + phase + i *
  // output_step`. Either may lie outside its tensor.
  struct Axis {
    struct Origin {
      Index input;
      Index output;
    };
    Origin origin(Index tile) const;

    Index tiles = 0;
    Index phases = 1;
    Index input_step = 1;
    Index output_step = 1;
    Origin first{};
    Index side = 0;         // Outputs in a tile.
    Index interleaved = 1;  // Tiles that start one apart, before the next lot.
  };

  // The side of the kernel of the plain convolutions, if the layer suits Winograd.
  static std::optional<int> taps_of(const Convolution& conv);

  WinogradPlan(const Convolution& convolution, Index outputs);

  int side() const { return m + r - 1; }
  Index positions() const { return Index{side()} * side(); }
  Index phases() const { return rows.phases * columns.phases; }
  Index tiles() const { return conv.batch * rows.tiles * columns.tiles; }

  // One matrix for each phase and position, in whole vectors of columns.
  Panels::Sizes panel_sizes(Isa isa) const;
  Result<Panels> transform_weights(const Constants& constants, CpuDevice& device,
                                   const Config& config) const;

  Convolution conv;
  int m;
  int r;
  Axis rows;
  Axis columns;
};

}  // namespace hone::internal::cpu
