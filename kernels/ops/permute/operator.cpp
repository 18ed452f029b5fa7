#include <algorithm>
#include <numeric>

#include "kernels/core/problem.hpp"
#include "kernels/geometry/strided_copy.hpp"

namespace hone::internal::permute {
namespace {

Shape reordered(const Shape& values, const Shape& order) {
  Shape result;
  for (const Index axis : order) result.push_back(values[axis]);
  return result;
}

Result<Signature> signature(Attributes& attributes, Storage storage) {
  const Shape& input = attributes.list("input");
  Shape order = attributes.list("order");
  for (Index& axis : order) axis += axis < 0 ? std::ssize(input) : 0;
  Shape axes(input.size());
  std::iota(axes.begin(), axes.end(), 0);
  if (!std::ranges::is_permutation(order, axes)) {
    return bad_input("order {} must name each of the input's axes, 0 to {}, once",
                     attributes.text("order"), axes.back());
  }
  HONE_TRY(attributes.set("order", to_string(order)));
  return Signature{{storage.input(input), storage.output(reordered(input, order))}};
}

Gather reference(const Problem& problem) {
  return [input = problem.input().shape, shape = problem.output().shape,
          order = problem.attributes().list("order")](HostInputs, Index output) {
    const Coordinates at = coordinates_of(output, shape);
    Coordinates source{};
    for (std::size_t i = 0; i < order.size(); ++i) source[order[i]] = at[i];
    return Origin{0, index_of(source, input)};
  };
}

std::vector<StridedCopy> copies(const Problem& problem) {
  const Shape from = strides_of(problem.input().shape, problem.layout());
  return {StridedCopy::over(problem.output().shape,
                            reordered(from, problem.attributes().list("order")),
                            strides_of(problem.output().shape, problem.layout()))};
}

}  // namespace

Operator declare() {
  return {.name = "permute",
          .attributes = {{"input", Attribute::Kind::list},
                         {"order", Attribute::Kind::list, "", -kMaxElements}},
          .signature = signature,
          .gather = reference,
          .copies = copies};
}

}  // namespace hone::internal::permute
