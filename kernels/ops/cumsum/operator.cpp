// The sum of each element and those before it along an axis. Integers wrap.
#include <numeric>

#include "kernels/geometry/reduction.hpp"

namespace hone::internal::cumsum {
namespace {

Result<Signature> signature(Attributes& attributes, Storage storage) {
  if (!is_float(storage.dtype) && storage.dtype != DataType::i32) {
    return bad_input("dtype is {}, but must be f32, f16 or i32", to_string(storage.dtype));
  }
  const Shape& input = attributes.list("input");
  HONE_TRY(resolve_axis(attributes, std::ssize(input), std::ssize(input) - 1).status());
  return Signature{{storage.input(input), storage.output(input)}};
}

Arithmetic reference(const Problem& problem) {
  return mapping_reference(problem, [wraps = !is_float(problem.dtype())](std::span<double> line) {
    std::partial_sum(line.begin(), line.end(), line.begin(), [wraps](double a, double b) -> double {
      return wraps ? static_cast<std::int32_t>(static_cast<std::int64_t>(a + b)) : a + b;
    });
  });
}

}  // namespace

Operator declare() {
  using Kind = Attribute::Kind;
  return {.name = "cumsum",
          .attributes = {{"input", Kind::list}, {"axis", Kind::integer, "", -kMaxRank}},
          .signature = signature,
          .arithmetic = reference,
          .takes_any_dtype = true};
}

}  // namespace hone::internal::cumsum
