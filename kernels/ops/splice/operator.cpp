// A concat of one strided view of each input. The inputs and the output are flat.
#include "kernels/geometry/splice.hpp"

namespace hone::internal::splice {
namespace {

constexpr std::size_t kMaxViews = 1024;

Status check_view_of(const Shape& input, const Splice::View& view) {
  if (view.strides.size() != view.sizes.size()) {
    return bad_input("sizes {} and strides {} differ in rank", to_string(view.sizes),
                     to_string(view.strides));
  }
  if (element_count(view.sizes) > kMaxElements) {
    return bad_input("sizes {} are past the limit of {} elements a tensor", to_string(view.sizes),
                     kMaxElements);
  }
  Index lowest = view.start;
  Index highest = view.start;
  for (std::size_t i = 0; i < view.sizes.size(); ++i) {
    (view.strides[i] < 0 ? lowest : highest) += (view.sizes[i] - 1) * view.strides[i];
  }
  if (lowest >= 0 && highest < input[0]) return {};
  return bad_input("view {} goes from {} to {}, but its input has 0 to {}", view.input, lowest,
                   highest, input[0] - 1);
}

Result<Signature> signature(Attributes& attributes, Storage storage) {
  const std::vector<Shape>& inputs = attributes.lists("input");
  if (inputs.size() > kMaxViews) {
    return bad_input("{} inputs are past the limit of {}", inputs.size(), kMaxViews);
  }
  for (const char* name : {"start", "sizes", "strides"}) {
    if (attributes.lists(name).size() == inputs.size()) continue;
    return bad_input("{} needs one entry for each of the {} inputs", name, inputs.size());
  }
  const Index rank = std::ssize(attributes.list("sizes"));
  HONE_ASSIGN(const Index axis, resolve_axis(attributes, rank, rank - 1));
  Signature all;
  Index elements = 0;
  for (const Splice::View& view : Splice::from(attributes).views) {
    const Shape& input = inputs[view.input];
    if (input.size() > 1 || attributes.lists("start")[view.input].size() > 1) {
      return bad_input("each input and each start is one number, which counts elements");
    }
    HONE_TRY(check_view_of(input, view));
    Shape expected = attributes.list("sizes");
    if (view.sizes.size() == expected.size()) expected[axis] = view.sizes[axis];
    if (view.sizes != expected) {
      return bad_input("sizes {} and {} may differ only on axis {}", to_string(view.sizes),
                       to_string(attributes.list("sizes")), axis);
    }
    all.operands.push_back(storage.input(input));
    elements += element_count(view.sizes);
  }
  all.operands.push_back(storage.output({elements}));
  return all;
}

Gather reference(const Problem& problem) {
  const Splice splice = Splice::from(problem.attributes());
  return [splice, box = splice.sizes()](HostInputs, Index output) {
    Coordinates at = coordinates_of(output, box);
    auto view = splice.views.begin();
    for (; at[splice.axis] >= view->sizes[splice.axis]; ++view) {
      at[splice.axis] -= view->sizes[splice.axis];
    }
    Origin origin{static_cast<int>(view->input), view->start};
    for (std::size_t i = 0; i < box.size(); ++i) origin.index += at[i] * view->strides[i];
    return origin;
  };
}

std::vector<StridedCopy> copies(const Problem& problem) {
  return Splice::from(problem.attributes()).copies();
}

}  // namespace

Operator declare() {
  using Kind = Attribute::Kind;
  return {.name = "splice",
          .attributes = {{"input", Kind::lists},
                         {"start", Kind::lists, "", 0},
                         {"sizes", Kind::lists},
                         {"strides", Kind::lists, "", -kMaxElements},
                         {"axis", Kind::integer, "0", -kMaxElements}},
          .signature = signature,
          .gather = reference,
          .copies = copies};
}

}  // namespace hone::internal::splice
