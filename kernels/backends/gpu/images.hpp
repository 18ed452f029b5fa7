// A convolution's tensors as GPU programs address them, and runs of images that fit a window.
#pragma once

#include <initializer_list>

#include "kernels/backends/gpu/plan.hpp"
#include "kernels/geometry/convolution.hpp"

namespace hone::internal::gpu {

// Steps in elements. Pixels count row-major within an image, and channels within a group.
struct Strides {
  Index image = 0;
  Index group = 0;
  Index channel = 0;
  Index pixel = 0;
  bool is_planar = false;  // Pixels, and not channels, are neighbours.

  static Strides dense(Layout layout, Index groups, Index group_channels, Index pixels);
  static Strides input(const Convolution& c);
  static Strides output(const Convolution& c);
};

// The problem in the form that cuts and tiles best. Where each pixel stands alone and its channels
// are neighbours, as in a gemm, it becomes an image of its own.
Convolution simplified(const Problem& problem);

// Defines IN_HEIGHT, OUT_HEIGHT, KERNEL_HEIGHT, STRIDE_Y, DILATION_Y and PAD_TOP, their like
// across, and PLANAR.
void define_geometry(Launch& launch, const Convolution& c);

// How many of `batch` images one dispatch takes, given the bytes of one in each buffer. The runs
// are about equal. Zero if not even one fits.
Index images_per_dispatch(Index batch, Index window_bytes,
                          std::initializer_list<Index> image_bytes);

// The same, for the convolution's input and output and for `staged_bytes` of workspace an image.
Index images_per_dispatch(const Convolution& c, const Limits& limits, Index staged_bytes = 0);

// Likewise, where the output's type may not be the input's.
Index images_per_dispatch(const Problem& problem, const Convolution& c, const Limits& limits);

inline constexpr const char* kImageTooLarge = "needs one image to fit a storage block";

struct ImageRun {
  Index images = 0;
  Region input;
  Region output;
};

std::vector<ImageRun> image_runs(const Problem& problem, const Convolution& c, Index images);

// How many tiles of `size` outputs, spaced by `dilation`, cover `extent`. See tile_origin().
Index spaced_tiles(Index extent, Index size, Index dilation);

}  // namespace hone::internal::gpu
