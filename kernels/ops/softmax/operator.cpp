// Each element's exponential as a share of its line's, or the logarithm of that.
#include <algorithm>
#include <cmath>

#include "kernels/geometry/reduction.hpp"

namespace hone::internal::softmax {
namespace {

Result<Signature> signature(Attributes& attributes, Storage storage) {
  const Shape& input = attributes.list("input");
  HONE_TRY(resolve_axis(attributes, std::ssize(input), std::ssize(input) - 1).status());
  HONE_TRY(require_flag(attributes, "log"));
  return Signature{{storage.input(input), storage.output(input)}};
}

Arithmetic reference(const Problem& problem) {
  const bool is_log = problem.attributes().integer("log") == 1;
  return mapping_reference(problem, [is_log](std::span<double> line) {
    const double largest = std::ranges::max(line);
    double total = 0;
    for (double& value : line) {
      value -= largest;
      total += std::exp(value);
    }
    for (double& value : line) value = is_log ? value - std::log(total) : std::exp(value) / total;
  });
}

}  // namespace

Operator declare() {
  using Kind = Attribute::Kind;
  return {.name = "softmax",
          .attributes = {{"input", Kind::list},
                         {"axis", Kind::integer, "", -kMaxRank},
                         {"log", Kind::integer, "0", 0}},
          .signature = signature,
          .arithmetic = reference};
}

}  // namespace hone::internal::softmax
