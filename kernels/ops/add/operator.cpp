// The sum of two tensors of one shape, as in a residual connection.
#include "kernels/core/quantisation.hpp"

namespace hone::internal::add {
namespace {

Result<Signature> signature(Attributes& attributes, Storage storage) {
  const Shape& input = attributes.list("input");
  return Signature{{storage.input(input), storage.input(input), storage.output(input)}};
}

Arithmetic reference(const Problem& /*problem*/) {
  return [](auto operands, Index output) {
    Sum sum;
    sum.add(operands[0][output]);
    sum.add(operands[1][output]);
    return sum;
  };
}

}  // namespace

Operator declare() {
  return {.name = "add",
          .attributes = with_quantisation(with_activation({{"input", Attribute::Kind::list}})),
          .signature = signature,
          .arithmetic = reference,
          .takes_quantised = true};
}

}  // namespace hone::internal::add
