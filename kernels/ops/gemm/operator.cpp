#include "kernels/geometry/convolution.hpp"

namespace hone::internal::gemm {
namespace {

Result<Signature> signature(Attributes& attributes, Storage storage) {
  const Index m = attributes.integer("m");
  const Index n = attributes.integer("n");
  const Index k = attributes.integer("k");
  return product_signature(storage, {m, k}, {k, n}, {m, n}, k, 2.0 * m * n * k);
}

Arithmetic reference(const Problem& problem) {
  return
      [n = problem.output().shape[1], k = problem.input().shape[1]](auto operands, Index output) {
        const float* row = &operands[0][output / n * k];
        const float* column = &operands[1][output % n];
        Sum sum{.value = operands[2][output % n]};
        for (Index i = 0; i < k; ++i) sum.add(double{row[i]} * column[i * n]);
        return sum;
      };
}

}  // namespace

Operator declare() {
  return {
      .name = "gemm",
      .attributes = with_product_quantisation(with_math(with_activation({{"m"}, {"n"}, {"k"}}))),
      .signature = signature,
      .arithmetic = reference,
      .takes_residual = true,
      .takes_quantised = true};
}

}  // namespace hone::internal::gemm
