// Any function of one byte, such as the activation of a quantised tensor, as a table of its values.
#include "kernels/core/quantisation.hpp"

namespace hone::internal::table {
namespace {

Result<Signature> signature(Attributes& attributes, Storage storage) {
  if (!is_byte(storage.dtype)) return bad_input("needs dtype=u8 or i8");
  const Storage result{storage.layout, settle_output_type(attributes, storage.dtype)};
  const Shape& input = attributes.list("input");
  return Signature{
      {storage.input(input), result.constant("table", {kTableEntries}), result.output(input)}};
}

Arithmetic reference(const Problem& problem) {
  return [lowest = lowest_byte(problem.dtype())](auto operands, Index output) {
    return Sum{operands[1][static_cast<int>(operands[0][output]) - lowest]};
  };
}

}  // namespace

Operator declare() {
  return {.name = "table",
          .attributes = with_quantisation({{"input", Attribute::Kind::list}, within_attribute()}),
          .signature = signature,
          .arithmetic = reference,
          .takes_any_dtype = true};
}

}  // namespace hone::internal::table
