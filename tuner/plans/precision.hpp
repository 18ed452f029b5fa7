// Which of a network's products must stay in f32, for its outputs to be within a tolerance of what
// they are with all of them in f32.
#pragma once

#include <functional>
#include <set>

#include "kernels/core/tensor.hpp"

namespace hone::internal {

// The error with the products at these places in f32, and the others in f16.
using ErrorWith = std::function<Result<double>(const std::set<Index>& in_f32)>;

// Few of `products`, and none that could be left out alone. They are taken in the order of the
// error that each causes by itself.
Result<std::set<Index>> products_that_need_f32(const std::set<Index>& products, double tolerance,
                                               const ErrorWith& error_with);

}  // namespace hone::internal
