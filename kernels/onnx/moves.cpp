// The builder's operations that move elements: each one's shape, its value for small constants, and
// its steps.
#include <algorithm>

#include "kernels/onnx/builder.hpp"

namespace hone::internal::importer {
namespace {

constexpr Index kMostJoined = 1024;  // By one concat.

// Each element comes from the sum, over the axes, of `offset(axis, position)`.
Value picked(const Value& x, const Shape& shape, const std::function<Index(Index, Index)>& offset) {
  Numbers numbers(element_count(shape));
  for (Index i = 0; i < std::ssize(numbers); ++i) {
    Index from = 0;
    for (Index axis = std::ssize(shape) - 1, rest = i; axis >= 0; rest /= shape[axis--]) {
      from += offset(axis, rest % shape[axis]);
    }
    numbers[i] = (*x.numbers)[from];
  }
  return small_constant(x.type, shape, std::move(numbers));
}

// The same permutation in the fewest axes.
std::pair<Shape, Shape> simplest_permutation(Shape shape, Shape order) {
  for (std::size_t i = order.size(); i-- > 0;) {
    const Index axis = order[i];
    const bool follows = i > 0 && order[i - 1] == axis - 1;
    if (!follows && shape[axis] != 1) continue;
    if (follows) shape[axis - 1] *= shape[axis];
    shape.erase(shape.begin() + axis);
    order.erase(order.begin() + i);
    for (Index& each : order) each -= each > axis;
    i = order.size();
  }
  return {shape, order};
}

}  // namespace

bool is_small(const Values& inputs, const Shape& shape) {
  const Index count = element_count(check_shape(shape));
  const auto is_known = [](const Value& each) { return each.numbers != nullptr; };
  return count == 0 || (count <= kSmallConstant && std::ranges::all_of(inputs, is_known));
}

Value axis_by_axis(Value x, const std::function<Value(const Value&, Index)>& change) {
  for (Index axis = 0; axis < x.rank(); ++axis) {
    const Value changed = change(x.around(axis), axis);
    x.shape[axis] = changed.shape[1];
    x = changed.as(x.shape);
  }
  return x;
}

Value Builder::permute(const Value& x, const Shape& order) {
  const Shape axes = x.axes(order);
  if (std::ssize(axes) != x.rank()) refuse("its order must name each of {} axes", x.rank());
  if (std::ranges::is_sorted(axes)) return x;
  Shape shape;
  for (const Index axis : axes) shape.push_back(x.shape[axis]);
  if (is_small({x}, shape)) {
    const Shape strides = strides_of(x.shape);
    return picked(x, shape, [&](Index axis, Index i) { return i * strides[axes[axis]]; });
  }
  auto [sizes, simplest] = simplest_permutation(x.shape, axes);
  const bool is_stored = x.tensor != kNoTensor && graph.tensors[x.tensor].is_constant();
  if (is_stored && (simplest == Shape{1, 0} || simplest == Shape{0, 2, 1})) {
    // NHWC transposes each image's channels and pixels.
    const Shape images = joined({x.as(sizes).as_rank(3).shape, {1}});
    return lazy(x.type, shape, [images, tensor = graph.tensors[x.tensor]] {
      return guarded([&] {
        const auto copy = [](const SharedBytes& all) {
          return Bytes(all.bytes.begin(), all.bytes.end());
        };
        Bytes bytes = copy(or_refuse(tensor.load()));
        return SharedBytes::of(to_layout(std::move(bytes), images, Layout::nhwc));
      });
    });
  }
  if (x.rank() <= kMaxRank) {
    return step(fmt::format("permute {} order={}", input_list({x}), to_string(axes)), {x});
  }
  Value moved = x.as(sizes);
  if (moved.rank() <= kMaxRank) return permute(moved, simplest).as(shape);
  // One axis at a time goes to the front of those that are left.
  while (!simplest.empty()) {
    const Index axis = simplest[0];
    const Value four =
        moved.as({moved.elements() / element_count(sizes), element_count(part_of(sizes, 0, axis)),
                  sizes[axis], element_count(part_of(sizes, axis + 1, std::ssize(sizes)))});
    moved = axis == 0 ? four : permute(four, {0, 2, 1, 3});
    sizes.erase(sizes.begin() + axis);
    simplest.erase(simplest.begin());
    for (Index& each : simplest) each -= each > axis;
  }
  return moved.as(shape);
}

Value Builder::slice(const Value& x, const std::vector<Stretch>& stretches) {
  Shape starts;
  Shape shape;
  Shape steps;
  for (const auto& [start, count, step] : stretches) {
    starts.push_back(start);
    shape.push_back(count);
    steps.push_back(count > 1 ? step : 1);
  }
  if (shape == x.shape && std::ranges::count(steps, 1) == std::ssize(steps)) return x;
  if (is_small({x}, shape)) {
    const Shape strides = strides_of(x.shape);
    return picked(x, shape, [&](Index axis, Index i) {
      return (starts[axis] + i * steps[axis]) * strides[axis];
    });
  }
  if (x.rank() > kMaxRank) {
    return axis_by_axis(
        x, [&](const Value& part, Index axis) { return slice(part, 1, stretches[axis]); });
  }
  return step(fmt::format("slice {} start={} output={} step={}", input_list({x}), to_string(starts),
                          to_string(shape), to_string(steps)),
              {x});
}

Value Builder::slice(const Value& x, Index axis, Stretch stretch) {
  const Index last = stretch.start + (stretch.count - 1) * stretch.step;
  if (stretch.count < 0 ||
      (stretch.count > 0 &&
       (std::min(stretch.start, last) < 0 || std::max(stretch.start, last) >= x.shape[axis]))) {
    refuse("axis {} of {} has no elements {} to {}", axis, to_string(x.shape), stretch.start, last);
  }
  std::vector<Stretch> stretches;
  for (const Index size : x.shape) stretches.push_back({0, size});
  stretches[axis] = stretch;
  return slice(x, stretches);
}

Value Builder::tile(const Value& x, const Shape& repeats) {
  if (repeats.size() != x.shape.size()) refuse("it needs {} repeats, one an axis", x.rank());
  Shape shape = check_shape(repeats);
  for (Index axis = 0; axis < x.rank(); ++axis) shape[axis] *= x.shape[axis];
  if (is_small({x}, shape)) {
    const Shape strides = strides_of(x.shape);
    return picked(x, shape, [&](Index axis, Index i) { return i % x.shape[axis] * strides[axis]; });
  }
  if (shape == x.shape) return x;
  if (x.numbers && x.elements() == 1) return filled(x.type, shape, x.numbers->front());
  if (x.rank() > kMaxRank) {
    return axis_by_axis(
        x, [&](const Value& part, Index axis) { return tile(part, {1, repeats[axis], 1}); });
  }
  return step(fmt::format("tile {} repeats={}", input_list({x}), to_string(repeats)), {x});
}

Value Builder::expand(const Value& x, const Shape& shape) {
  if (broadcast(x.shape, shape) != shape) {
    refuse("{} doesn't broadcast to {}", to_string(x.shape), to_string(shape));
  }
  const Value padded = x.as_rank(std::ssize(shape));
  Shape repeats = shape;
  for (Index axis = 0; axis < padded.rank(); ++axis) {
    if (padded.shape[axis] != 1) repeats[axis] = 1;
  }
  return tile(padded, repeats);
}

Value Builder::concat(Values parts, Index axis) {
  const Type type = parts[0].type;
  Shape shape = parts[0].shape;
  shape[axis] = 0;
  for (const Value& part : parts) {
    Shape rest = part.of_rank(std::ssize(shape), std::ssize(shape)).shape;
    rest[axis] = shape[axis];
    if (rest != shape || part.type != type) {
      refuse("its inputs {} and {} differ in type, or on another axis than {}",
             to_string(parts[0].shape), to_string(part.shape), axis);
    }
    shape[axis] += part.shape[axis];
  }
  std::erase_if(parts, [](const Value& part) { return part.elements() == 0; });
  if (is_small(parts, shape)) {
    Numbers numbers;
    for (Index row = 0; !parts.empty() && row < parts[0].elements(0, axis); ++row) {
      for (const Value& part : parts) {
        const Index length = part.elements(axis, part.rank());
        const auto first = part.numbers->begin() + row * length;
        numbers.insert(numbers.end(), first, first + length);
      }
    }
    return small_constant(type, shape, std::move(numbers));
  }
  if (parts.size() == 1) return parts[0];
  if (std::ssize(parts) > kMostJoined) {
    const auto middle = parts.begin() + std::ssize(parts) / 2;
    return concat({concat({parts.begin(), middle}, axis), concat({middle, parts.end()}, axis)},
                  axis);
  }
  if (shape.size() > kMaxRank) {
    for (Value& part : parts) part = part.around(axis);
    axis = 1;
  }
  return step(fmt::format("concat {} axis={}", input_list(parts), axis), parts).as(shape);
}

Value Builder::gather(const Value& x, const Value& indices, Index axis) {
  const Index size = x.shape[axis];
  const Shape shape =
      joined({part_of(x.shape, 0, axis), indices.shape, part_of(x.shape, axis + 1, x.rank())});
  if (is_real(indices.type)) refuse("its indices are {}", name_of(indices.type));
  Shape places = indices.numbers ? integers(indices, "index") : Shape{};
  for (Index& place : places) {
    if (place < -size || place >= size)
      refuse("axis {} of {} has no index {}", axis, to_string(x.shape), place);
    if (place < 0) place += size;
  }
  if (is_small({x, indices}, shape)) {
    const Value part = x.around(axis);
    const Shape strides = strides_of(part.shape);
    return picked(part, {part.shape[0], indices.elements(), part.shape[2]},
                  [&](Index at, Index i) { return (at == 1 ? places[i] : i) * strides[at]; })
        .as(shape);
  }
  if (places.size() == 1) return slice(x, axis, {places[0], 1}).as(shape);
  const bool fits = std::max(x.rank(), std::ssize(shape)) <= kMaxRank && indices.rank() > 0;
  const Value table = fits ? x : x.around(axis);
  const Value rows = cast(fits ? indices : indices.as({indices.elements()}), Type::i32);
  return step(fmt::format("gather {} indices={} axis={}", input_list({table}),
                          to_string(rows.shape), fits ? axis : 1),
              {table, rows})
      .as(shape);
}

Value Builder::pad(const Value& x, const Shape& before, const Shape& after, std::string_view mode,
                   float value) {
  if (before == Shape(x.rank()) && after == before) return x;
  if (x.rank() > kMaxRank) {
    return axis_by_axis(x, [&](const Value& part, Index axis) {
      return pad(part, {0, before[axis], 0}, {0, after[axis], 0}, mode, value);
    });
  }
  return step(fmt::format("pad {} before={} after={} mode={} value={}", input_list({x}),
                          to_string(before), to_string(after), mode, value),
              {x});
}

}  // namespace hone::internal::importer
