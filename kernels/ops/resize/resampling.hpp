// A resize is separable: along each axis, an output is a weighted sum of a few neighbouring inputs.
#pragma once

#include <array>
#include <string_view>

#include "kernels/core/problem.hpp"

namespace hone::internal::resize {

// One axis.
struct Sampler {
  struct Tap {
    Index input = 0;
    double weight = 1;
  };

  // Where an output lies among the inputs. It rises with the output, in equal steps.
  double coordinate(Index at) const;

  // The first `taps` count. They are among as many inputs in a row, from `first_input(at)` on. No
  // weight is zero, so a NaN or an infinity reaches only the outputs that depend on it.
  std::array<Tap, 4> taps_at(Index at) const;
  Index first_input(Index at) const;

  Index input = 1;
  Index output = 1;
  Index taps = 1;    // 1, 2 or 4.
  double scale = 0;  // Zero for output / input, which is then exact.
  std::string_view coordinates;
  std::string_view rounding;
  double cubic_a = 0;
  bool excludes_outside = false;
};

// The tensors as planes of pixels, each of which has `depth` neighbouring elements.
struct Resampling {
  static Resampling of(const Problem& problem);

  Index planes = 1;
  Index depth = 1;
  Sampler rows;
  Sampler columns;

  // Of a table that has an index and a weight for each tap of each row and each column.
  Index table_bytes() const { return 8 * rows.taps * (rows.output + columns.output); }
};

}  // namespace hone::internal::resize
