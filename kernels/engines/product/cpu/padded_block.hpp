// The input under a block of a quantised layer's outputs, copied once with its padding, which holds
// the zero point. Every output then reads each tap at the same offset from its own place.
//
// The rows that are a stride apart make a plane, so the outputs' places are evenly spaced from one
// row to the next too, with `halo` unused ones between. Columns may be split into planes likewise.
#pragma once

#include <vector>

#include "kernels/engines/product/cpu/simd/integer_dots.hpp"
#include "kernels/geometry/phases.hpp"

namespace hone::internal::cpu {

class PaddedBlock {
 public:
  // Of the grid that each phase has, in one image.
  struct Place {
    Index image = 0;
    Index y = 0;
    Index x = 0;
    Size2 size;
  };

  // A pixel has `channels` of `element` bytes each. No block is larger than `size`.
  PaddedBlock(const Convolution& conv, const Phases& phases, Size2 size, Index channels,
              Index element, bool splits_columns);

  Index bytes() const { return std::ssize(down_.residues) * std::ssize(across_.residues) * plane_; }

  // From one output's place to the next one's, and how many places a row has.
  Index step() const { return stored_step_ * channels_ * element_; }
  Index row_places() const { return line_ / step(); }

  Index offset_of(const Phase::Tap& y, const Phase::Tap& x) const;

  // `copy` may write a vector past the end. `padding` is as the input stores it.
  void fill(const Place& place, const std::uint8_t* input, std::uint8_t padding, std::uint8_t flip,
            void (*copy)(const ByteRows&), std::uint8_t* to) const;

 private:
  struct Axis {
    Axis(const std::vector<Phase>& phases, bool splits);

    Index origin = 0;  // The input that the first output's first tap reads.
    Index stride = 1;
    Index split = 1;  // Inputs this far apart are neighbours in a plane.
    Index halo = 0;
    std::vector<Index> residues;  // Of the planes that some tap reads.
  };

  Size2 input_;
  Index input_pitch_;
  Index channels_;
  Index element_;
  Axis down_;
  Axis across_;
  Index stored_step_;
  Index line_;  // In bytes, like the plane.
  Index plane_;
};

}  // namespace hone::internal::cpu
