// The whole input, `repeats` times along each axis. On an axis of size 1, that is broadcasting.
#include <algorithm>

#include "kernels/core/problem.hpp"
#include "kernels/geometry/strided_copy.hpp"

namespace hone::internal::tile {
namespace {

Result<Signature> signature(Attributes& attributes, Storage storage) {
  HONE_TRY(require_each_axis(attributes, "repeats"));
  const Shape& input = attributes.list("input");
  Shape output(input.size());
  std::ranges::transform(input, attributes.list("repeats"), output.begin(), std::multiplies{});
  return Signature{{storage.input(input), storage.output(output)}};
}

Gather reference(const Problem& problem) {
  return [input = problem.input().shape, shape = problem.output().shape](HostInputs, Index output) {
    Coordinates at = coordinates_of(output, shape);
    for (std::size_t i = 0; i < shape.size(); ++i) at[i] %= input[i];
    return Origin{0, index_of(at, input)};
  };
}

std::vector<StridedCopy> copies(const Problem& problem) {
  const Shape& input = problem.input().shape;
  const Shape to = problem.output().strides();
  StridedCopy copy = StridedCopy::over(input, problem.input().strides(), to);
  for (std::size_t i = 0; i < input.size(); ++i) {
    copy.dimensions.push_back({problem.attributes().list("repeats")[i], 0, input[i] * to[i]});
  }
  return {copy};
}

}  // namespace

Operator declare() {
  return {.name = "tile",
          .attributes = {{"input", Attribute::Kind::list}, {"repeats", Attribute::Kind::list}},
          .signature = signature,
          .gather = reference,
          .copies = copies};
}

}  // namespace hone::internal::tile
