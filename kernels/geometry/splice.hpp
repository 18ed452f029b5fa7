// Strided views of some tensors, laid side by side along one axis of a dense box. A concat, a slice
// and a permute are each one, and so, mostly, is a chain of them. Everything counts elements as
// they lie in memory.
#pragma once

#include <optional>
#include <vector>

#include "kernels/core/problem.hpp"
#include "kernels/geometry/strided_copy.hpp"

namespace hone::internal {

struct Splice {
  struct View {
    Index input = 0;
    Index start = 0;
    Shape sizes;  // Those of all the views are the same, but along `axis`.
    Shape strides;
  };

  std::vector<View> views;
  std::size_t axis = 0;

  // Of a `splice` as it is spelt.
  static Splice from(const Attributes& attributes);

  // Merged. Nothing for a problem that is not one, as when it fills or isn't strided copies.
  static std::optional<Splice> of(const Problem& problem);

  Shape sizes() const;  // Of the box.
  std::size_t rank() const { return views[0].sizes.size(); }

  // Whether it only names consecutive elements of one input.
  bool is_run() const { return views.size() == 1 && rank() == 1 && views[0].strides[0] == 1; }

  // The same in the fewest dimensions, at least one.
  Splice merged() const;

  // With the view at `place` looking through `writer`, which makes the tensor that it reads.
  // Nothing if that takes more than strides and one axis.
  std::optional<Splice> through(std::size_t place, const Splice& writer) const;

  // One for each view.
  std::vector<StridedCopy> copies() const;
};

}  // namespace hone::internal
