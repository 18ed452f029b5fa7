// The spaces of the variants that are built on the matrix product.
#pragma once

#include "kernels/engines/product/gpu/product.hpp"

namespace hone::internal::gpu {

enum class Style {
  tiled,      // Through shared memory, with every parameter.
  compact,    // Through shared memory, with fewer: for a product that is one pass of several.
  registers,  // No shared memory, for Mali and Adreno.
  image,      // Likewise, with the weights in an image.
  matvec,     // For a few rows: no staging, and many slices to keep the weights streaming.
};

// What a layer takes beside a product, if that is one of several like it.
struct Passes {
  double runs = 1;    // Of the product.
  double cycles = 0;  // Of the other launches of one run.

  // For a product that takes some of the images at a time.
  static Passes of(const Product& product, const Convolution& c, double cycles = 0) {
    return {1.0 * c.batch / std::max<Index>(product.images, 1), cycles};
  }
};

// Its default is the tiling that a model of the device expects to be fastest.
Space tiling_space(const Product& product, Style style, const Limits& limits, Passes passes = {});
Tiling tiling_of(const Config& config, Style style);

// The model's time for the default tiling, in cycles. Infinite if there is none.
double expected_cycles(const Product& product, Style style, const Limits& limits);

// A variant that is one product over the problem's own tensors. `lower` may refuse.
struct Lowered {
  Product product;
  Factors factors;
  bool has_zero_weights = false;  // Made up, and multiplied by real inputs.
};
using Lowering = Result<Lowered> (*)(const Convolution& c);
Result<Lowered> as_it_stands(const Convolution& c);
Algorithm single_product(Style style, Lowering lower = as_it_stands);

}  // namespace hone::internal::gpu
