// Gives each group of an image's channels a mean of zero and a variance of one, then a weight and a
// bias for each channel. With a group for each channel, it is instance normalisation.
#include "kernels/geometry/reduction.hpp"

namespace hone::internal::group_norm {
namespace {

Result<Signature> signature(Attributes& attributes, Storage storage) {
  const Shape& input = attributes.list("input");
  HONE_TRY(require_image(input));
  if (const Index groups = attributes.integer("groups"); input[1] % groups != 0) {
    return bad_input("the input's {} channels are not a multiple of {} groups", input[1], groups);
  }
  return normalisation_signature(attributes, storage, {input[1]});
}

}  // namespace

Operator declare() {
  using Kind = Attribute::Kind;
  return {.name = "group_norm",
          .attributes = with_activation(
              {{"input", Kind::list}, {"groups"}, {"epsilon", Kind::real, "1e-05"}}),
          .signature = signature,
          .arithmetic = normalisation_reference};
}

}  // namespace hone::internal::group_norm
