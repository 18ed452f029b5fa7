// A copy of the NCHW input that a band of output rows reads, with its padding written out and each
// row dealt into one part for each phase of the stride. In it, every tap of every output row is one
// contiguous run, which a kernel loads with no test of bounds.
#pragma once

#include <vector>

#include "kernels/cpu/simd/moves.hpp"
#include "kernels/ops/conv/convolution.hpp"

namespace hone::internal::cpu {

class PaddedBand {
 public:
  // Runs are readable for `width` elements, at least the output's. With `as_floats`, f16 is
  // widened.
  PaddedBand(const Convolution& conv, Index channels, Index output_rows, Index width, Isa isa,
             bool as_floats);

  // Saturates.
  Index elements() const { return element_count({channels_, rows_, conv_.stride.width, pitch_}); }

  // From one output row's runs to the next's.
  Index row_step() const { return conv_.stride.height * conv_.stride.width * pitch_; }

  // Of the first output row's run for each channel, and within that each tap.
  std::vector<Index> offsets() const;

  // Writes the padding at the sides, which stays from band to band.
  void clear(void* band) const;

  // `planes` is the first of the band's channels in the input.
  void fill(const std::byte* planes, Index first_output_row, void* band) const;

 private:
  // The part of one phase of a row that comes from the input.
  struct Phase {
    Index first;
    Index count;
    Index input;
  };

  Phase phase_of(Index phase) const;

  Convolution conv_;
  Moves moves_;
  bool as_floats_;
  Index size_;  // Of an element of the band.
  Index channels_;
  Index rows_;
  Index pitch_;
};

}  // namespace hone::internal::cpu
