#include "kernels/graph/passes/order.hpp"

#include <algorithm>
#include <ranges>

#include "kernels/geometry/strided_copy.hpp"

namespace hone::internal {

Order Order::merged(const std::vector<Digit>& digits) {
  Order order;
  for (const Digit& digit : digits) {
    if (digit.size == 1) continue;
    if (!order.digits_.empty() && order.digits_.back().stride == digit.size * digit.stride) {
      order.digits_.back() = {order.digits_.back().size * digit.size, digit.stride};
    } else {
      order.digits_.push_back(digit);
    }
  }
  return order;
}

Order Order::of(const Shape& shape, const Shape& strides) {
  std::vector<Digit> digits(shape.size());
  for (std::size_t i = 0; i < shape.size(); ++i) digits[i] = {shape[i], strides[i]};
  return merged(digits);
}

std::optional<std::vector<std::vector<Order::Digit>>> Order::split_at(const Shape& sizes) const {
  std::vector<std::vector<Digit>> groups;
  std::vector<Digit> rest(digits_.rbegin(), digits_.rend());
  for (Index wanted : sizes) {
    std::vector<Digit>& group = groups.emplace_back();
    while (wanted > 1) {
      Digit& next = rest.back();
      const Index size = std::min(wanted, next.size);
      if (wanted % size != 0 || next.size % size != 0) return std::nullopt;
      wanted /= size;
      next.size /= size;
      group.push_back({size, next.size * next.stride});
      if (next.size == 1) rest.pop_back();
    }
  }
  return groups;
}

std::optional<Order> Order::permuted(const Shape& shape, const Shape& axes) const {
  const auto groups = split_at(shape);
  if (!groups) return std::nullopt;
  std::vector<Digit> digits;
  for (const Index axis : axes)
    digits.insert(digits.end(), (*groups)[axis].begin(), (*groups)[axis].end());
  Order order = merged(digits);
  return order.digits_.size() <= kMaxRank ? std::optional(std::move(order)) : std::nullopt;
}

std::optional<Order::Permute> Order::permute_to(const Order& target) const {
  Shape sizes(target.digits_.size());
  std::ranges::transform(target.digits_, sizes.begin(), &Digit::size);
  const auto groups = split_at(sizes);
  if (!groups) return std::nullopt;
  StridedCopy copy;
  for (std::size_t i = 0; i < sizes.size(); ++i) {
    Index stride = sizes[i] * target.digits_[i].stride;
    for (const Digit& digit : (*groups)[i]) {
      copy.dimensions.push_back({digit.size, digit.stride, stride /= digit.size});
    }
  }
  const std::vector<StridedCopy::Dimension> written = copy.merged().dimensions;
  if (written.size() > kMaxRank) return std::nullopt;
  Permute permute{Shape(written.size())};
  for (const auto& each : written) {
    const Index axis = std::ranges::count_if(
        written, [&](const auto& other) { return other.source_stride > each.source_stride; });
    permute.input[axis] = each.size;
    permute.order.push_back(axis);
  }
  return permute;
}

Index Order::fastest_step() const {
  Index step = 1;
  for (const Digit& digit : std::views::reverse(digits_)) {
    if (digit.stride == 1) break;
    step *= digit.size;
  }
  return step;
}

}  // namespace hone::internal
