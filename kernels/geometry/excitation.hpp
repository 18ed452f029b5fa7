// The sizes and functions of a `squeeze_excite`. Each channel of an image is scaled by
//   gate(expand . inner(reduce . means + reduce_bias) + expand_bias).
#pragma once

#include "kernels/core/problem.hpp"

namespace hone::internal {

struct Excitation {
  // The places of the constants.
  static constexpr std::size_t kReduce = 0;
  static constexpr std::size_t kReduceBias = 1;
  static constexpr std::size_t kExpand = 2;
  static constexpr std::size_t kExpandBias = 3;

  Index batch = 1;
  Index channels = 1;
  Index pixels = 1;
  Index hidden = 1;
  bool is_transposed = false;  // The weights lie as a gemm's do, and not as a conv's.
  Activation inner;
  Activation gate;

  static Excitation of(const Problem& problem) {
    const Attributes& attributes = problem.attributes();
    const Shape& input = problem.input().shape;
    return {input[0],
            input[1],
            input[2] * input[3],
            attributes.integer("hidden"),
            attributes.integer("transposed") == 1,
            Activation(attributes.expression("inner")),
            Activation(attributes.expression("gate"))};
  }

  // Where a weight lies.
  Index reduce_index(Index channel, Index unit) const {
    return is_transposed ? channel * hidden + unit : unit * channels + channel;
  }
  Index expand_index(Index unit, Index channel) const {
    return is_transposed ? unit * channels + channel : channel * hidden + unit;
  }
};

}  // namespace hone::internal
