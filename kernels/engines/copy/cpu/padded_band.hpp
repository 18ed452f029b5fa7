// A copy, in planes, of the input that a band of output rows reads, with its padding written out
// and each row dealt into one part for each phase of the stride. In it, every tap of every output
// row is one contiguous run, which a kernel loads with no test of bounds.
#pragma once

#include <vector>

#include "kernels/engines/copy/cpu/simd/moves.hpp"
#include "kernels/geometry/convolution.hpp"

namespace hone::internal::cpu {

class PaddedBand {
 public:
  // Runs are readable for `width` elements, at least the output's. With `as_floats`, f16 is
  // widened.
  PaddedBand(const Convolution& conv, Index channels, Index output_rows, Index width, Isa isa,
             bool as_floats);

  // Saturates.
  Index elements() const { return elements_; }

  // From one channel's runs to the next's.
  Index channel_step() const { return rows_ * conv_.stride.width * pitch_; }

  // From one output row's runs to the next's.
  Index row_step() const { return conv_.stride.height * conv_.stride.width * pitch_; }

  // Of the first output row's run for each of the first `channels`, and within that each tap.
  std::vector<Index> offsets(Index channels) const;

  // Writes the padding at the sides, which stays from band to band.
  void clear(void* band) const;

  // Takes the band's channels from `channel` on, or as many as the input has left.
  void fill(const std::byte* input, Index image, Index channel, Index first_output_row,
            void* band) const;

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
  Index elements_ = element_count({channels_, rows_, conv_.stride.width, pitch_});
};

}  // namespace hone::internal::cpu
