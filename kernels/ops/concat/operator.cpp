#include <algorithm>

#include "kernels/core/problem.hpp"
#include "kernels/geometry/strided_copy.hpp"

namespace hone::internal::concat {
namespace {

constexpr std::size_t kMaxInputs = 1024;

Result<Signature> signature(Attributes& attributes, Storage storage) {
  const std::vector<Shape>& inputs = attributes.lists("input");
  if (inputs.size() > kMaxInputs) {
    return bad_input("{} inputs are past the limit of {}", inputs.size(), kMaxInputs);
  }
  const Index rank = std::ssize(inputs[0]);
  HONE_ASSIGN(const Index axis, resolve_axis(attributes, rank, rank - 1));
  const bool centered = attributes.word("align") == "center";
  if (centered && (rank != 4 || axis != 1)) {
    return bad_input("align=center needs NxCxHxW inputs and axis=1");
  }
  Shape output = inputs[0];
  for (const Shape& input : std::span(inputs).subspan(1)) {
    const auto mismatch = [&](const std::string& how) {
      return bad_input("inputs {} and {} differ {}", to_string(inputs[0]), to_string(input), how);
    };
    if (std::ssize(input) != rank) return mismatch("in rank");
    for (Index i = 0; i < rank; ++i) {
      if (i == axis) {
        output[i] += input[i];
      } else if (centered && i >= 2) {
        if ((input[i] - output[i]) % 2 != 0) {
          return mismatch(fmt::format("by an odd number on axis {}, so they can't be centred", i));
        }
        output[i] = std::max(output[i], input[i]);
      } else if (input[i] != output[i]) {
        return mismatch(fmt::format("on axis {}, but only axis {} may", i, axis));
      }
    }
  }
  Signature all;
  for (const Shape& input : inputs) all.operands.push_back(storage.input(input));
  all.operands.push_back(storage.output(std::move(output)));
  return all;
}

Gather reference(const Problem& problem) {
  return [inputs = problem.attributes().lists("input"), shape = problem.output().shape,
          axis = problem.attributes().integer("axis")](HostInputs, Index output) -> Origin {
    Coordinates at = coordinates_of(output, shape);
    int input = 0;
    for (; at[axis] >= inputs[input][axis]; ++input) at[axis] -= inputs[input][axis];
    for (Index i = 0; i < std::ssize(shape); ++i) {
      if (i != axis) at[i] -= (shape[i] - inputs[input][i]) / 2;
      if (at[i] < 0 || at[i] >= inputs[input][i]) return {Origin::kFill};
    }
    return {input, index_of(at, inputs[input])};
  };
}

std::vector<StridedCopy> copies(const Problem& problem) {
  const Index axis = problem.attributes().integer("axis");
  const Shape to = problem.output().strides();
  std::vector<StridedCopy> parts;
  Index start = 0;
  for (int input = 0; const Shape& shape : problem.attributes().lists("input")) {
    Shape share = problem.output().shape;
    share[axis] = shape[axis];
    Shape corner(shape.size());
    for (std::size_t i = 0; i < shape.size(); ++i) corner[i] = (share[i] - shape[i]) / 2;
    std::ranges::move(margins(share, shape, corner, to, start * to[axis], 0),
                      std::back_inserter(parts));
    const Index offset = start * to[axis] + offset_at(corner, to);
    const StridedCopy body = StridedCopy::over(shape, problem.input(input).strides(), to);
    parts.push_back({input++, 0, offset, body.dimensions});
    start += shape[axis];
  }
  return parts;
}

}  // namespace

Operator declare() {
  return {.name = "concat",
          .attributes = {{"input", Attribute::Kind::lists},
                         {"axis", Attribute::Kind::integer, "", -kMaxElements},
                         {"align", Attribute::Kind::word, "exact", 0, {"exact", "center"}},
                         within_attribute()},
          .signature = signature,
          .gather = reference,
          .copies = copies};
}

}  // namespace hone::internal::concat
