#include "kernels/geometry/broadcast.hpp"

#include <algorithm>

namespace hone::internal {

Broadcast Broadcast::of(const Problem& problem) {
  const Attributes& attributes = problem.attributes();
  Broadcast broadcast{
      attributes.declares("expr") ? attributes.expression("expr") : *Expression::parse("x+y"),
      problem.activation(), has_float(problem.operands())};
  const Operand& output = problem.output();
  for (const Operand& operand : problem.operands()) {
    StridedCopy walk = StridedCopy::over(
        output.shape, broadcast_strides(operand.shape, operand.layout, output.shape.size()),
        output.strides());
    std::ranges::stable_sort(walk.dimensions, std::greater{},
                             &StridedCopy::Dimension::target_stride);
    broadcast.walks.push_back(std::move(walk));
  }
  return broadcast;
}

bool has_float(std::span<const Operand> operands) {
  return std::ranges::any_of(operands, is_float, &Operand::dtype);
}

Shape broadcast_strides(const Shape& input, Layout layout, std::size_t rank) {
  Shape strides = strides_of(input, layout);
  for (std::size_t i = 0; i < input.size(); ++i) {
    if (input[i] == 1) strides[i] = 0;
  }
  strides.insert(strides.begin(), rank - input.size(), 0);
  return strides;
}

}  // namespace hone::internal
