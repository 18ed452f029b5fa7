// Places blocks of memory in one arena, so that those which are alive at once don't overlap.
#pragma once

#include <span>
#include <vector>

#include "kernels/core/tensor.hpp"

namespace hone::internal {

struct Lifetime {
  Index bytes = 0;
  Index first = 0;  // The steps during which it is alive, both included.
  Index last = 0;
};

struct Arena {
  std::vector<Index> offsets;  // Sums of the blocks' sizes, so as aligned as those all are.
  Index bytes = 0;
  Index most_live = 0;  // No arena could be smaller.

  // It takes about n log n steps.
  static Arena of(std::span<const Lifetime> blocks);
};

}  // namespace hone::internal
