// Folds runs of floats into one, element by element, as a pool does the rows of a window.
#pragma once

#include <algorithm>

#include "kernels/engines/reduction/cpu/simd/sweeps.hpp"

namespace hone::internal::cpu {

class RunFolder {
 public:
  RunFolder(Isa isa, bool is_max)
      : fold_(is_max ? sweeps_for(isa, false).sliding_largest
                     : sweeps_for(isa, false).sliding_sum) {}

  // The largest, or the sum times `scale`, of any number of runs. Two may be folded in place.
  void operator()(const Sheet& runs, float* to, float scale = 1, const Slide& slide = {}) const {
    if (runs.rows <= kMostSweepSteps) return fold_(runs, slide, scale, to);
    for (Index i = 0; i < slide.count; ++i) {
      fold_halves({runs.data + i * slide.step, runs.rows, runs.columns, runs.pitch},
                  to + i * slide.target_step, scale);
    }
  }

 private:
  void fold_halves(const Sheet& runs, float* to, float scale) const {
    constexpr Index kStrip = 128;
    float halves[2 * kStrip];
    const Index half = runs.rows / 2;
    for (Index at = 0; at < runs.columns; at += kStrip) {
      const Index count = std::min(kStrip, runs.columns - at);
      const float* const first = runs.data + at;
      (*this)({first, half, count, runs.pitch}, halves);
      (*this)({first + half * runs.pitch, runs.rows - half, count, runs.pitch}, halves + kStrip);
      fold_({halves, 2, count, kStrip}, {}, scale, to + at);
    }
  }

  Sweeps::Sliding fold_;
};

}  // namespace hone::internal::cpu
