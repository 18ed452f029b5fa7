// im2col on a GPU, for the operator and for the conv that is built on it.
#pragma once

#include "kernels/backends/gpu/images.hpp"

namespace hone::internal::gpu {

// Rows of the matrix of patches, which count the output pixels of all the images.
struct Patches {
  Convolution convolution;
  bool has_ones = false;
  Index first_row = 0;
  Index rows = 0;

  Index columns() const { return convolution.channels * convolution.kernel.area() + has_ones; }

  // In elements: the widest vector that keeps every row aligned.
  Index widest_vector() const;
};

// How kernels/engines/copy/gpu/patches.cl goes over them.
struct PatchTiling {
  Index group_x = 1;
  Index group_y = 1;
  Index tile = 1;
  Index vector = 1;  // In elements.

  static PatchTiling usual(const Patches& patches, const Limits& limits);
};

// `target` starts at the first row. The launches are cut until each side fits a window.
void add_patches(Plan& plan, const Patches& patches, const PatchTiling& tiling,
                 const Region& source, const Region& target, const Limits& limits);

}  // namespace hone::internal::gpu
