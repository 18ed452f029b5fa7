// The vector loops of the reduction engine. Each passes once over a tile of floats, and touches
// nothing outside it. A NaN in a line comes out in its result.
#pragma once

#include "kernels/backends/cpu/topology.hpp"
#include "kernels/core/activation.hpp"

namespace hone::internal::cpu {

// Sums drift with their length, so a line in a tile has at most this many elements for each lane
// that shares it.
inline constexpr Index kMostSweepSteps = 1024;

// Its lines are its rows or its columns.
struct Sheet {
  const float* data = nullptr;
  Index rows = 1;
  Index columns = 1;
  Index pitch = 0;
};

// Moves a tile, and its results, from place to place.
struct Slide {
  Index count = 1;
  Index step = 0;
  Index target_step = 0;
};

struct Sweeps {
  // The arrays have one value for each line.
  struct Terms {
    float factor = 1;
    const float* pivot = nullptr;
    const float* mean = nullptr;
    float* kept = nullptr;  // Optional, and shaped as the tile. It may be the tile.
  };

  // y = ((x - pivot) - mean) * scale * weight + bias. Without a pivot, x * scale.
  struct Affine {
    const float* pivot = nullptr;
    const float* mean = nullptr;
    const float* scale = nullptr;
    const float* weights = nullptr;
    const float* bias = nullptr;
    enum class Along { nothing, rows, columns } weighs = Along::nothing;  // One for each of these.
  };

  // Each gives one value for each line. Columns of up to eight rows may be folded in place.
  using Fold = void (*)(const Sheet& tile, const Terms& terms, float* to);
  Fold sum;           // Times the factor.
  Fold deviations;    // The sum of x - pivot, times the factor.
  Fold squares;       // The sum of ((x - pivot) - mean)^2.
  Fold exponentials;  // The sum of e^(x - pivot), which are kept. Each is 0 where x is -inf.
  Fold product;
  Fold largest;
  Fold least;
  Fold peak;    // As `largest` and faster, but it may be anything if the line has a NaN.
  Fold places;  // The largest of factor * place, over the places of a NaN or of the pivot.

  // `to` is shaped as the tile, and may be the tile.
  void (*affine)(const Sheet& tile, const Affine& terms, float* to);

  // Adds each element in turn to its line's total, and writes that in its place.
  void (*accumulate)(const Sheet& tile, double* totals, float* to);

  // Turns each value into 1 / sqrt(value * factor + epsilon), or with a factor of 0 into 1 / value.
  void (*invert)(float* values, Index count, float factor, float epsilon);

  void (*activate)(float* first, Index pitch, Index rows, Index columns,
                   const Epilogue& activation);

  // As `sum` and `largest` of columns, for each of a row of a pool's windows.
  using Sliding = void (*)(const Sheet& first, const Slide& slide, float factor, float* to);
  Sliding sliding_sum;
  Sliding sliding_largest;
};

Sweeps sweeps_for(Isa isa, bool along_rows);

}  // namespace hone::internal::cpu
