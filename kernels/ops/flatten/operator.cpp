#include "kernels/core/problem.hpp"
#include "kernels/geometry/strided_copy.hpp"

namespace hone::internal::flatten {
namespace {

Result<Signature> signature(Attributes& attributes, Storage storage) {
  Shape input = attributes.list("input");
  HONE_ASSIGN(const Index axis, resolve_axis(attributes, std::ssize(input), std::ssize(input)));
  Shape order = input;
  if (attributes.word("mode") == "memory" && storage.layout == Layout::nhwc && input.size() == 4) {
    order = {input[0], input[2], input[3], input[1]};
  }
  const Index rows = element_count({order.begin(), order.begin() + axis});
  return Signature{{storage.input(input), storage.output({rows, element_count(input) / rows})}};
}

bool follows_memory(const Problem& problem) {
  return problem.attributes().word("mode") == "memory";
}

Gather reference(const Problem& problem) {
  const Shape& in = problem.input().shape;
  if (!follows_memory(problem) || problem.layout() == Layout::nchw) {
    return [](HostInputs, Index output) { return Origin{0, output}; };
  }
  return [in, stored = Shape{in[0], in[2], in[3], in[1]}](HostInputs, Index output) {
    const Coordinates at = coordinates_of(output, stored);
    return Origin{0, index_of({at[0], at[3], at[1], at[2]}, in)};
  };
}

std::vector<StridedCopy> copies(const Problem& problem) {
  const Shape& input = problem.input().shape;
  const Shape from = strides_of(input, problem.layout());
  return {StridedCopy::over(input, from, follows_memory(problem) ? from : strides_of(input))};
}

}  // namespace

Operator declare() {
  return {.name = "flatten",
          .attributes = {{"input", Attribute::Kind::list},
                         {"axis", Attribute::Kind::integer, "1", -kMaxElements},
                         {"mode", Attribute::Kind::word, "logical", 0, {"logical", "memory"}}},
          .signature = signature,
          .gather = reference,
          .copies = copies};
}

}  // namespace hone::internal::flatten
