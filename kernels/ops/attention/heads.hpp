// Where the heads of an attention lie. Each input and the output have a row for every token, in
// which the heads lie side by side.
#pragma once

#include <array>

#include "kernels/core/problem.hpp"

namespace hone::internal::attention {

struct Heads {
  enum Input { queries, keys, values, mask };

  explicit Heads(const Attributes& attributes)
      : batch(attributes.integer("batch")),
        heads(attributes.integer("heads")),
        m(attributes.integer("m")),
        n(attributes.integer("n")),
        k(attributes.integer("k")),
        scale(attributes.real("scale")),
        pitches(attributes.is_default("pitch") ? Shape(3, heads * k) : attributes.list("pitch")),
        firsts(attributes.is_default("first") ? Shape(3, 0) : attributes.list("first")),
        has_mask(!attributes.is_default("mask")),
        mask_strides(strides_of(attributes.list("mask"))) {
    for (std::size_t i = 0; i < mask_strides.size(); ++i) {
      if (attributes.list("mask")[i] == 1) mask_strides[i] = 0;
    }
  }

  Index tokens(Input input) const { return input == queries ? m : n; }

  // Heads count on through the batch.
  Index offset(Input input, Index head, Index token) const {
    return (head / heads * tokens(input) + token) * pitches[input] + firsts[input] +
           head % heads * k;
  }
  Index output_offset(Index head, Index query) const {
    return ((head / heads * m + query) * heads + head % heads) * k;
  }
  Index mask_offset(Index head, Index query) const {
    return head / heads * mask_strides[0] + head % heads * mask_strides[1] +
           query * mask_strides[2];
  }

  Index batch;
  Index heads;
  Index m;
  Index n;
  Index k;
  float scale;
  Shape pitches;
  Shape firsts;
  bool has_mask;
  Shape mask_strides;
};

}  // namespace hone::internal::attention
