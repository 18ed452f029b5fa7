// Strided copies on a GPU.
#pragma once

#include "kernels/backends/gpu/plan.hpp"
#include "kernels/geometry/strided_copy.hpp"

namespace hone::internal::gpu {

inline constexpr Index kWidestVector = 16;  // In bytes.

// A box within a larger one.
struct Part {
  Shape first;
  Shape sizes;

  // What it covers of a tensor that has these strides, with the origin at its first element.
  Region in(const Region& whole, const Shape& strides) const;
};

// A tensor's strides over a box, and how many of its elements one launch may span.
struct Reach {
  Shape strides;
  Index most = 1;
};

// A box of `sizes`, halved until each part is within every reach.
std::vector<Part> fitted_parts(const Shape& sizes, const std::vector<Reach>& sides);

// The problem's copies, merged, and cut until each side of each fits a window.
std::vector<StridedCopy> fitted_copies(const Problem& problem, const Limits& limits);

// A copy between two regions. Its offsets and strides count their elements.
struct Transfer {
  StridedCopy copy;
  Region source;  // Nowhere for a fill.
  Region target;

  static Transfer of(const Problem& problem, const StridedCopy& copy);

  // With runs that are whole on both sides taken as single elements of up to `bytes`.
  Transfer widened(Index bytes) const;

  // Whether the sides order their dimensions differently.
  bool reorders() const;

  // Whether a walk in the order of one side takes the other in pieces of a sector, in many streams.
  bool scatters() const;

  // Binds each side from its first element to its last.
  void bind(Launch& launch, Index source_width, Index target_width) const;
};

// How many times its bytes a copy that scatters takes through the cache.
inline constexpr double kScattering = 3;

// The source or the target of a copy.
struct Side {
  Index StridedCopy::Dimension::* stride;
  Index StridedCopy::* offset;
};
inline constexpr Side kSource{&StridedCopy::Dimension::source_stride, &StridedCopy::source_offset};
inline constexpr Side kTarget{&StridedCopy::Dimension::target_stride, &StridedCopy::target_offset};

// The places of the copy's dimensions, by falling stride on one side.
std::vector<std::size_t> order_on(const StridedCopy& copy, Side side);

// One member of the dimensions at `places`.
std::vector<Index> listed(const StridedCopy& copy, const std::vector<std::size_t>& places,
                          Index StridedCopy::Dimension::* member);

// The most elements, up to `most`, that one side can take as aligned vectors, when it is walked in
// boxes of `box` elements along each dimension.
Index vector_width(const StridedCopy& copy, Side side, const std::vector<Index>& box, Index most);

// How kernels/engines/copy/gpu/copy.cl goes over a transfer.
struct Walk {
  bool follows_source = false;
  Index vector = kWidestVector;  // In bytes.
  Index tile = 1;
  Index group_size = 128;
  bool is_specialised = true;  // Sizes are literals, so each shape is a program of its own.
};

// The bytes of the widest vector that a walk in that order can use.
Index widest_vector(const Transfer& transfer, bool follows_source);

void add_copy(Plan& plan, const Transfer& transfer, const Walk& walk);

}  // namespace hone::internal::gpu
