#include "kernels/geometry/pooling.hpp"

namespace hone::internal::pool {

Pooling Pooling::of(const Problem& problem, Layout layout) {
  const Attributes& attributes = problem.attributes();
  const Shape& shape = problem.input().shape;
  const Index depth = layout == Layout::nhwc ? shape[1] : 1;
  const Size2 input{shape[2], shape[3]};
  return {.planes = shape[0] * shape[1] / depth,
          .depth = depth,
          .input = input,
          .output = {problem.output().shape[2], problem.output().shape[3]},
          .kernel = attributes.is_default("kernel") ? input : attributes.pair("kernel"),
          .stride = attributes.pair("stride"),
          .dilation = attributes.pair("dilation"),
          .pad = attributes.padding("pad"),
          .is_max = attributes.word("mode") == "max",
          .counts_pad = attributes.integer("count_pad") == 1};
}

}  // namespace hone::internal::pool
