#include "kernels/onnx/value.hpp"

#include <algorithm>
#include <numeric>

#include "kernels/core/text.hpp"
#include "kernels/onnx/file.hpp"
#include "kernels/onnx/refusal.hpp"

namespace hone::internal::importer {

Index Value::elements(Index first_axis, Index end_axis) const {
  return element_count(part_of(shape, first_axis, end_axis));
}

Index Value::axis(Index given) const {
  if (given < -rank() || given >= rank())
    refuse("a tensor of rank {} has no axis {}", rank(), given);
  return given < 0 ? given + rank() : given;
}

Shape Value::axes(const Shape& given) const {
  Shape all;
  for (const Index each : given) {
    if (std::ranges::count(all, axis(each)) > 0) refuse("it names axis {} twice", axis(each));
    all.push_back(axis(each));
  }
  return all;
}

const Value& Value::of_rank(Index least, Index most) const {
  if (rank() >= least && rank() <= most) return *this;
  refuse("its operand {} has rank {}, but needs {} {}", quote(to_string(shape)), rank(),
         rank() < least ? "at least" : "at most", rank() < least ? least : most);
}

Value Value::as(Shape other) const {
  if (element_count(check_shape(other)) != elements()) {
    refuse("{} can't be taken as {}", quote(to_string(shape)), quote(to_string(other)));
  }
  Value same = *this;
  same.shape = std::move(other);
  return same;
}

Value Value::as_rank(Index higher) const {
  return as(joined({Shape(higher - of_rank(0, higher).rank(), 1), shape}));
}

Value Value::along(Index place, Index of) const {
  return as(joined({Shape(place, 1), {elements()}, Shape(of - place - 1, 1)}));
}

Value Value::around(Index middle) const {
  return as({elements(0, middle), shape[middle], elements(middle + 1, rank())});
}

Shape check_shape(const Shape& shape) {
  if (std::ssize(shape) > kMaxAxes) {
    refuse("a tensor of rank {} is past the limit of {}", shape.size(), kMaxAxes);
  }
  Index count = 1;
  for (const Index size : shape) {
    if (size < 0) refuse("the shape {} has a negative size", to_string(shape));
    count *= std::clamp<Index>(size, 1, kMaxElements + 1);
    if (count > kMaxElements) {
      refuse("{} is past the limit of {} elements a tensor", to_string(shape), kMaxElements);
    }
  }
  return shape;
}

Shape broadcast(const Shape& a, const Shape& b) {
  if (a.size() < b.size()) return broadcast(b, a);
  Shape shape = a;
  for (std::size_t i = a.size() - b.size(); const Index size : b) {
    if (size != 1 && shape[i] != 1 && shape[i] != size) {
      refuse("{} and {} don't broadcast", to_string(a), to_string(b));
    }
    if (size != 1) shape[i] = size;
    ++i;
  }
  return check_shape(shape);
}

Shape part_of(const Shape& shape, Index first, Index end) {
  return {shape.begin() + first, shape.begin() + end};
}

Shape joined(std::initializer_list<Shape> parts) {
  Shape all;
  for (const Shape& part : parts) all.insert(all.end(), part.begin(), part.end());
  return all;
}

Shape counting(Index first, Index end) {
  Shape all(end - first);
  std::iota(all.begin(), all.end(), first);
  return all;
}

std::string literal(Number number) { return fmt::format("({})", static_cast<float>(number)); }

}  // namespace hone::internal::importer
