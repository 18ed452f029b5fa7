#include "kernels/engines/product/cpu/simd/direct.hpp"

#include "kernels/backends/cpu/simd/targets.hpp"

#undef HWY_TARGET_INCLUDE
#define HWY_TARGET_INCLUDE "kernels/engines/product/cpu/simd/direct.cpp"
#include <hwy/foreach_target.h>

#include "kernels/engines/pointwise/cpu/simd/epilogue-inl.hpp"

HWY_BEFORE_NAMESPACE();
namespace hone::internal::cpu::HWY_NAMESPACE {
namespace {

// With kPartial, the tile is one vector, which may reach past the last channel.
template <int kPixels, int kVectors, bool kPartial>
HWY_INLINE void depthwise_tile(const DepthwiseRun& run, const Clamp& clamp, Index pixel, Index c) {
  Vector sums[kPixels][kVectors];
  HONE_UNROLL
  for (int p = 0; p < kPixels; ++p) {
    HONE_UNROLL
    for (int v = 0; v < kVectors; ++v) sums[p][v] = load(run.bias + c + v * kLanes);
  }
  const Index count = std::min(run.channels - c, kVectors * kLanes);
  const float* input_row = run.input + pixel * run.input_step + c;
  const float* weight_row = run.weights + c;
  for (Index y = run.rows.count; y > 0; --y) {
    const float* input = input_row;
    const float* weights = weight_row;
    for (Index x = run.columns.count; x > 0; --x) {
      HONE_UNROLL
      for (int v = 0; v < kVectors; ++v) {
        const Vector weight = load(weights + v * kLanes);
        HONE_UNROLL
        for (int p = 0; p < kPixels; ++p) {
          const float* from = input + p * run.input_step + v * kLanes;
          sums[p][v] =
              hn::MulAdd(weight, kPartial ? load_first(from, count) : load(from), sums[p][v]);
        }
      }
      input += run.columns.input_step;
      weights += run.columns.weight_step;
    }
    input_row += run.rows.input_step;
    weight_row += run.rows.weight_step;
  }
  float* const output = run.output + pixel * run.output_step + c;
  if (count == kVectors * kLanes) {
    HONE_UNROLL
    for (int p = 0; p < kPixels; ++p) {
      HONE_UNROLL
      for (int v = 0; v < kVectors; ++v) {
        store(clamp(sums[p][v]), output + p * run.output_step + v * kLanes);
      }
    }
    return;
  }
  float tile[kPixels][kVectors * kLanes];
  HONE_UNROLL
  for (int p = 0; p < kPixels; ++p) {
    HONE_UNROLL
    for (int v = 0; v < kVectors; ++v) store(sums[p][v], &tile[p][v * kLanes]);
  }
  for (int p = 0; p < kPixels; ++p) {
    clamp_row(tile[p], output + p * run.output_step, count, run.activation);
  }
}

// The last tile of pixels overlaps the one before.
template <int kPixels, int kVectors>
HWY_NOINLINE void depthwise_tiles(const DepthwiseRun& given) {
  const DepthwiseRun run = given;  // No store can then be thought to change it.
  const Clamp clamp(run.activation);
  for (Index next = 0; next < run.pixels; next += kPixels) {
    const Index pixel = std::min(next, run.pixels - kPixels);
    Index c = 0;
    for (; c + kVectors * kLanes <= run.channels; c += kVectors * kLanes) {
      depthwise_tile<kPixels, kVectors, false>(run, clamp, pixel, c);
    }
    for (; c < run.channels; c += kLanes) depthwise_tile<kPixels, 1, true>(run, clamp, pixel, c);
    if (run.activation.is_clamp()) continue;
    activate_rows(run.output + pixel * run.output_step, run.output_step, kPixels, run.channels,
                  given.activation);
  }
}

void depthwise(const DepthwiseRun& run, Index tile_pixels) {
  if (run.pixels >= 8 && tile_pixels == 8) return depthwise_tiles<8, 1>(run);
  if (run.pixels >= 4) return depthwise_tiles<4, 2>(run);
  depthwise_tiles<1, 4>(run);
}

template <int kRows, typename Finish>
HWY_INLINE void slide_with(const DepthwiseSlide& given, Finish finish) {
  const DepthwiseRun run = given.run;
  const Index step = run.input_step;
  for (Index next = 0; next < run.channels; next += kLanes) {
    const Index c = std::min(next, run.channels - kLanes);
    Vector weights[3][kRows];
    HONE_UNROLL
    for (int x = 0; x < 3; ++x) {
      HONE_UNROLL
      for (int y = 0; y < kRows; ++y) {
        weights[x][y] =
            load(run.weights + y * run.rows.weight_step + x * run.columns.weight_step + c);
      }
    }
    Vector column[kRows];
    const auto fetch = [&](const float* from) HWY_ATTR {
      HONE_UNROLL
      for (int y = 0; y < kRows; ++y) column[y] = load(from + y * run.rows.input_step);
    };
    const auto add = [&](int x, Vector sum) HWY_ATTR {
      HONE_UNROLL
      for (int y = 0; y < kRows; ++y) sum = hn::MulAdd(weights[x][y], column[y], sum);
      return sum;
    };
    const float* input = run.input + c;
    float* output = run.output + c;
    const Vector bias = load(run.bias + c);
    Vector current = bias;
    if (given.has_before) {
      fetch(input - step);
      current = add(0, current);
    }
    fetch(input);
    current = add(1, current);
    Vector following = add(0, bias);
    for (Index left = run.pixels - 1; left > 0; --left, output += run.output_step) {
      input += step;
      fetch(input);
      // Hardware finds these strides too late, since each pass is short.
      __builtin_prefetch(input + (kRows - 1) * run.rows.input_step + 16);
      __builtin_prefetch(output + 16, 1);
      store(finish(add(2, current)), output);
      current = add(1, following);
      following = add(0, bias);
    }
    if (given.has_after) {
      fetch(input + step);
      current = add(2, current);
    }
    store(finish(current), output);
  }
}

template <int kRows>
HWY_NOINLINE void slide_rows(const DepthwiseSlide& slide) {
  const Epilogue& activation = slide.run.activation;
  if (activation.kind != Epilogue::Kind::none && activation.is_clamp()) {
    slide_with<kRows>(slide, Clamp(activation));
  } else {
    slide_with<kRows>(slide, [](Vector sum) HWY_ATTR { return sum; });
  }
}

void slide(const DepthwiseSlide& slide) {
  const DepthwiseRun& run = slide.run;
  const Index rows = run.rows.count;
  (rows == 3 ? slide_rows<3> : (rows == 2 ? slide_rows<2> : slide_rows<1>))(slide);
  if (run.activation.is_clamp()) return;
  activate_rows(run.output, run.output_step, run.pixels, run.channels, run.activation);
}

// Inlined, this makes GCC keep one of the tile's sums on the stack while they accumulate.
HWY_NOINLINE void finish_planes(const PlanarBand& band, const float* tile, Index tile_rows,
                                Index valid_rows, float* output) {
  const Clamp clamp(band.activation);
  const Index width = band.width;
  for (Index p = 0; p < band.planes; ++p, tile += tile_rows * kLanes, output += band.plane_step) {
    for (Index r = 0; r < valid_rows; ++r) {
      store_first(clamp(load(tile + r * kLanes)), output + r * width, width);
    }
  }
}

template <int kPlanes, int kRows>
HWY_INLINE void planar_tile(const PlanarBand& band, const Clamp& clamp, Index row, Index x) {
  Vector sums[kPlanes][kRows];
  const float* weights = band.weights;
  HONE_UNROLL
  for (int p = 0; p < kPlanes; ++p) {
    HONE_UNROLL
    for (int r = 0; r < kRows; ++r) sums[p][r] = splat(weights[p]);
  }
  const float* rows[kRows];
  HONE_UNROLL
  for (int r = 0; r < kRows; ++r) rows[r] = band.input + (row + r) * band.input_step + x;
  for (Index k = 0; k < band.depth; ++k) {
    weights += kPlanes;
    const Index offset = band.offsets[k];
    if constexpr (kPlanes >= kRows) {
      Vector values[kRows];
      HONE_UNROLL
      for (int r = 0; r < kRows; ++r) values[r] = load(rows[r] + offset);
      HONE_UNROLL
      for (int p = 0; p < kPlanes; ++p) {
        HONE_UNROLL
        for (int r = 0; r < kRows; ++r)
          sums[p][r] = hn::MulAdd(splat(weights[p]), values[r], sums[p][r]);
      }
    } else {
      HONE_UNROLL
      for (int r = 0; r < kRows; ++r) {
        const Vector value = load(rows[r] + offset);
        HONE_UNROLL
        for (int p = 0; p < kPlanes; ++p)
          sums[p][r] = hn::MulAdd(splat(weights[p]), value, sums[p][r]);
      }
    }
  }
  float* const output = band.output + row * band.width + x;
  const Index valid_rows = std::min<Index>(band.rows - row, kRows);
  if (band.width >= kLanes && band.planes == kPlanes) {
    HONE_UNROLL
    for (int r = 0; r < kRows; ++r) {
      if (r >= valid_rows) break;
      HONE_UNROLL
      for (int p = 0; p < kPlanes; ++p) {
        store(clamp(sums[p][r]), output + p * band.plane_step + r * band.width);
      }
    }
    return;
  }
  float tile[kPlanes][kRows][kLanes];
  HONE_UNROLL
  for (int p = 0; p < kPlanes; ++p) {
    HONE_UNROLL
    for (int r = 0; r < kRows; ++r) store(sums[p][r], tile[p][r]);
  }
  finish_planes(band, tile[0][0], kRows, valid_rows, output);
}

// The last vector of a row overlaps the one before.
template <int kPlanes>
HWY_NOINLINE void planar_tiles(const PlanarBand& given) {
  constexpr int kRows = planar_tile_rows(kPlanes);
  const PlanarBand band = given;
  const Clamp clamp(band.activation);
  const Index last = std::max<Index>(band.width - kLanes, 0);
  for (Index row = 0; row < band.rows; row += kRows) {
    for (Index x = 0; x < band.width; x += kLanes) {
      planar_tile<kPlanes, kRows>(band, clamp, row, std::min(x, last));
    }
    if (band.activation.is_clamp()) continue;
    activate_rows(band.output + row * band.width, band.plane_step, band.planes,
                  std::min<Index>(band.rows - row, kRows) * band.width, given.activation);
  }
}

void planar(const PlanarBand& band) {
  if (band.tile_planes == 1) return planar_tiles<1>(band);
  if (band.tile_planes == 2) return planar_tiles<2>(band);
  if (band.tile_planes == 3) return planar_tiles<3>(band);
  band.tile_planes == 4 ? planar_tiles<4>(band) : planar_tiles<6>(band);
}

void add_runs(const float* from, Index from_step, float* to, Index to_step, Index count,
              Index length) {
  // Runs that overlap are added in separate sweeps: a load of half of a recent store would stall.
  const Index sweeps = divide_up(length, to_step);
  const Index whole = length - length % kLanes;
  for (Index sweep = 0; sweep < sweeps; ++sweep) {
    for (Index run = sweep; run < count; run += sweeps) {
      const float* source = from + run * from_step;
      float* target = to + run * to_step;
      for (Index i = 0; i < whole; i += kLanes)
        store(load(target + i) + load(source + i), target + i);
      for (Index i = whole; i < length; ++i) target[i] += source[i];
    }
  }
}

}  // namespace

DirectKernels kernels() { return {depthwise, slide, planar, add_runs}; }

}  // namespace hone::internal::cpu::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#if HWY_ONCE
namespace hone::internal::cpu {

DirectKernels direct_kernels(Isa isa) { return HONE_FOR_ISA(isa, kernels)(); }

}  // namespace hone::internal::cpu
#endif
