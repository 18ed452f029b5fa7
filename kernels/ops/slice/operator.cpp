// Along each axis, output i is input `start + i * step`.
#include <algorithm>

#include "kernels/core/problem.hpp"
#include "kernels/geometry/strided_copy.hpp"

namespace hone::internal::slice {
namespace {

// One number stands for every axis.
Shape steps_of(const Attributes& attributes) {
  const Shape& steps = attributes.list("step");
  return steps.size() == 1 ? Shape(attributes.list("input").size(), steps[0]) : steps;
}

Result<Signature> signature(Attributes& attributes, Storage storage) {
  const Shape& input = attributes.list("input");
  const Shape& output = attributes.list("output");
  HONE_TRY(require_each_axis(attributes, "start"));
  HONE_TRY(require_each_axis(attributes, "output"));
  if (attributes.list("step").size() > 1) HONE_TRY(require_each_axis(attributes, "step"));
  Shape steps = steps_of(attributes);
  for (std::size_t i = 0; i < input.size(); ++i) {
    if (steps[i] == 0) return bad_input("the step on axis {} is 0", i);
    const Index first = attributes.list("start")[i];
    const Index last = first + (output[i] - 1) * steps[i];
    if (last < 0 || std::max(first, last) >= input[i]) {
      return bad_input("on axis {} it goes from {} to {}, but the input has 0 to {}", i, first,
                       last, input[i] - 1);
    }
    if (output[i] == 1) steps[i] = 1;
  }
  if (std::ranges::count(steps, steps[0]) == std::ssize(steps)) steps.resize(1);
  HONE_TRY(attributes.set("step", to_string(steps)));
  return Signature{{storage.input(input), storage.output(output)}};
}

Gather reference(const Problem& problem) {
  return [input = problem.input().shape, shape = problem.output().shape,
          start = problem.attributes().list("start"),
          steps = steps_of(problem.attributes())](HostInputs, Index output) {
    Coordinates at = coordinates_of(output, shape);
    for (std::size_t i = 0; i < shape.size(); ++i) at[i] = start[i] + at[i] * steps[i];
    return Origin{0, index_of(at, input)};
  };
}

std::vector<StridedCopy> copies(const Problem& problem) {
  const Shape from = problem.input().strides();
  Shape steps = steps_of(problem.attributes());
  std::ranges::transform(steps, from, steps.begin(), std::multiplies{});
  StridedCopy copy = StridedCopy::over(problem.output().shape, steps, problem.output().strides());
  copy.source_offset = offset_at(problem.attributes().list("start"), from);
  return {copy};
}

}  // namespace

Operator declare() {
  using Kind = Attribute::Kind;
  return {.name = "slice",
          .attributes = {{"input", Kind::list},
                         {"start", Kind::list, "", 0},
                         {"output", Kind::list},
                         {"step", Kind::list, "1", -kMaxElements},
                         within_attribute()},
          .signature = signature,
          .gather = reference,
          .copies = copies};
}

}  // namespace hone::internal::slice
