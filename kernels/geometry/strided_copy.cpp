#include "kernels/geometry/strided_copy.hpp"

#include <algorithm>
#include <numeric>

namespace hone::internal {

StridedCopy StridedCopy::over(const Shape& sizes, const Shape& source_strides,
                              const Shape& target_strides) {
  StridedCopy copy;
  for (std::size_t i = 0; i < sizes.size(); ++i) {
    copy.dimensions.push_back({sizes[i], source_strides[i], target_strides[i]});
  }
  return copy;
}

Index StridedCopy::elements() const {
  Index count = 1;
  for (const Dimension& dimension : dimensions) count *= dimension.size;
  return count;
}

bool StridedCopy::reads_forward() const {
  return input != kFill && std::ranges::all_of(dimensions, [](const Dimension& each) {
           return each.size == 1 || each.source_stride > 0;
         });
}

StridedCopy StridedCopy::merged() const {
  std::vector<Dimension> sorted = dimensions;
  std::ranges::sort(sorted, std::greater{}, &Dimension::target_stride);
  StridedCopy copy{input, source_offset, target_offset, {}, fill};
  for (const Dimension& inner : sorted) {
    if (inner.size == 1) continue;
    Dimension* outer = copy.dimensions.empty() ? nullptr : &copy.dimensions.back();
    if (outer != nullptr && outer->source_stride == inner.size * inner.source_stride &&
        outer->target_stride == inner.size * inner.target_stride) {
      *outer = {outer->size * inner.size, inner.source_stride, inner.target_stride};
    } else {
      copy.dimensions.push_back(inner);
    }
  }
  if (copy.dimensions.empty()) copy.dimensions.push_back({1, input == kFill ? 0 : 1, 1});
  return copy;
}

std::vector<StridedCopy> margins(Shape outer, const Shape& inner, const Shape& corner,
                                 const Shape& strides, Index offset, std::uint32_t fill) {
  // The box shrinks to the inner one, shedding two margins on each axis, the longest runs first.
  std::vector<std::size_t> axes(outer.size());
  std::iota(axes.begin(), axes.end(), 0);
  std::ranges::sort(axes, {}, [&](std::size_t axis) { return -strides[axis]; });
  std::vector<StridedCopy> fills;
  for (const std::size_t i : axes) {
    const Index end = corner[i] + inner[i];
    for (const auto& [first, size] : {std::pair(Index{0}, corner[i]), {end, outer[i] - end}}) {
      if (size == 0) continue;
      outer[i] = size;
      fills.push_back({StridedCopy::kFill, 0, offset + first * strides[i],
                       StridedCopy::over(outer, Shape(outer.size()), strides).dimensions, fill});
    }
    outer[i] = inner[i];
    offset += corner[i] * strides[i];
  }
  return fills;
}

Index offset_at(const Shape& place, const Shape& strides) {
  return std::inner_product(place.begin(), place.end(), strides.begin(), Index{0});
}

}  // namespace hone::internal
