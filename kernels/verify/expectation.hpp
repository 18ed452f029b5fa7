// The operands that a problem is checked on, and what its outputs should then be.
#pragma once

#include "kernels/core/candidates.hpp"
#include "kernels/verify/reference.hpp"

namespace hone::internal {

struct Expectation {
  // A user's own operator is checked as its file says, which may run its plain config on `device`.
  static Result<Expectation> of(const Candidates& candidates, Device& device,
                                Inputs inputs = Inputs::centered,
                                double max_products = Reference::kUsualProducts);

  Operands operands;
  Reference reference;
};

}  // namespace hone::internal
