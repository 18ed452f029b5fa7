#include "kernels/geometry/strided_copy.hpp"

#include <algorithm>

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

StridedCopy StridedCopy::merged() const {
  std::vector<Dimension> sorted = dimensions;
  std::ranges::sort(sorted, std::greater{}, &Dimension::target_stride);
  StridedCopy copy{input, source_offset, target_offset};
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
  if (copy.dimensions.empty()) copy.dimensions.push_back({1, input == kZeros ? 0 : 1, 1});
  return copy;
}

}  // namespace hone::internal
