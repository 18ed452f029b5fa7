// Gives each line a mean of zero and a variance of one, then a weight and a bias for each place in
// it. With `rms`, the mean is taken to be zero.
#include "kernels/geometry/reduction.hpp"

namespace hone::internal::layer_norm {
namespace {

Result<Signature> signature(Attributes& attributes, Storage storage) {
  const Shape& input = attributes.list("input");
  HONE_TRY(require_flag(attributes, "rms"));
  HONE_ASSIGN(const Shape axes, resolve_axes(attributes, std::ssize(input)));
  if (axes.back() - axes.front() >= std::ssize(axes)) {
    return bad_input("axes {} must be consecutive", to_string(axes));
  }
  return normalisation_signature(attributes, storage,
                                 {input.begin() + axes.front(), input.begin() + axes.back() + 1});
}

}  // namespace

Operator declare() {
  using Kind = Attribute::Kind;
  return {.name = "layer_norm",
          .attributes = with_activation({{"input", Kind::list},
                                         {"axes", Kind::list, "", -kMaxRank},
                                         {"epsilon", Kind::real, "1e-05"},
                                         {"rms", Kind::integer, "0", 0}}),
          .signature = signature,
          .arithmetic = normalisation_reference};
}

}  // namespace hone::internal::layer_norm
