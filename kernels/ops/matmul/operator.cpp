// Products of two inputs, one for each pair of their matrices.
#include <cmath>

#include "kernels/core/half_math.hpp"
#include "kernels/core/problem.hpp"

namespace hone::internal::matmul {
namespace {

Result<Signature> signature(Attributes& attributes, Storage storage) {
  const Index batch = attributes.integer("batch");
  const Index m = attributes.integer("m");
  const Index n = attributes.integer("n");
  const Index k = attributes.integer("k");
  const Index transposed = attributes.integer("transposed");
  if (transposed > 1) return bad_input("transposed takes 0 or 1");
  Operand second = storage.input(transposed == 1 ? Shape{batch, n, k} : Shape{batch, k, n});
  const double reach = kUnitVariance / std::sqrt(k);
  second.typical = {-reach, reach};
  return Signature{{storage.input({batch, m, k}), second, storage.output({batch, m, n})},
                   2.0 * batch * m * n * k};
}

Arithmetic reference(const Problem& problem) {
  const Attributes& attributes = problem.attributes();
  return [m = attributes.integer("m"), n = attributes.integer("n"), k = attributes.integer("k"),
          transposed = attributes.integer("transposed") == 1](auto operands, Index output) {
    const Index row = output / n;
    const Index column = row / m * k * n + output % n * (transposed ? k : 1);
    Sum sum;
    for (Index i = 0; i < k; ++i) {
      sum.add(1.0 * operands[0][row * k + i] * operands[1][column + i * (transposed ? 1 : n)]);
    }
    return sum;
  };
}

}  // namespace

Operator declare() {
  constexpr auto kInteger = Attribute::Kind::integer;
  return {.name = "matmul",
          .attributes = with_math(with_activation(
              {{"batch", kInteger, "1"}, {"m"}, {"n"}, {"k"}, {"transposed", kInteger, "0", 0}})),
          .signature = signature,
          .arithmetic = reference};
}

}  // namespace hone::internal::matmul
