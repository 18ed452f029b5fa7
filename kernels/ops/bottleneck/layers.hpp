// The convs that a bottleneck stands for. It has the first or the last, or both.
#pragma once

#include <optional>

#include "kernels/core/problem.hpp"

namespace hone::internal::bottleneck {

struct Layers {
  std::optional<Problem> expand;
  Problem depthwise;
  std::optional<Problem> project;

  // The last of them has no activation, since that is the bottleneck's own.
  static Result<Layers> from(const Attributes& attributes, Storage storage);
  static Layers of(const Problem& problem) {
    return *from(problem.attributes(), {problem.layout(), problem.dtype()});
  }

  std::vector<const Problem*> all() const;
};

}  // namespace hone::internal::bottleneck
