#include "kernels/core/problem.hpp"

namespace hone::internal::gemm {
namespace {

Result<Signature> signature(Attributes& attributes, Layout /*layout*/) {
  const Index m = attributes.integer("m");
  const Index n = attributes.integer("n");
  const Index k = attributes.integer("k");
  return Signature{.inputs = {{m, k}},
                   .weights = {k, n},
                   .bias = {n},
                   .output = {m, n},
                   .flops = 2.0 * m * n * k,
                   .terms = k};
}

Arithmetic reference(const Problem& problem) {
  return [n = problem.output()[1], k = problem.inputs()[0][1]](auto operands, Index output) {
    const float* row = &operands[0][output / n * k];
    const float* column = &operands[1][output % n];
    Sum sum{.value = operands[2][output % n]};
    for (Index i = 0; i < k; ++i) sum.add(double{row[i]} * column[i * n]);
    return sum;
  };
}

}  // namespace

Operator declare() {
  return {.name = "gemm",
          .attributes = with_activation({{"m"}, {"n"}, {"k"}}),
          .signature = signature,
          .arithmetic = reference};
}

}  // namespace hone::internal::gemm
