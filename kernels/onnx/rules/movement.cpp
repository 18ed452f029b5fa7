// Nodes that move elements to places that are known before the network runs.
#include <algorithm>
#include <cmath>
#include <numeric>

#include "kernels/onnx/node.hpp"

namespace hone::internal::importer {
namespace {

Values transpose(Builder& b, const Node& node) {
  Shape reversed = counting(0, node[0].rank());
  std::ranges::reverse(reversed);
  return {b.permute(node[0], node.integers("perm", reversed))};
}

Values flatten(Builder& b, const Node& node) {
  const Value& x = node[0];
  const Index given = node.integer("axis", 1);
  const Index axis = given == x.rank() ? given : x.axis(given);
  if (x.is_constant || x.rank() == 0 || x.rank() > kMaxRank) {
    return {x.as({x.elements(0, axis), x.elements(axis, x.rank())})};
  }
  return {b.step(fmt::format("flatten {} axis={}", input_list({x}), axis), {x})};
}

Values concat(Builder& b, const Node& node) {
  const Index axis = node.opset < 4 ? node.integer("axis", 1) : node.integer("axis");
  // PyTorch lets an empty list be joined to a tensor of any rank.
  Values parts = node.all_inputs();
  std::erase_if(parts, [](const Value& part) { return part.shape == Shape{0}; });
  return {parts.empty() ? node[0] : b.concat(parts, parts[0].axis(axis))};
}

Values blocks(Builder& b, const Node& node) {
  const char* name = node.type == "DepthToSpace" ? "depth_to_space" : "space_to_depth";
  return {b.step(fmt::format("{} {} block={} mode={}", name, input_list({node[0]}),
                             node.integer("blocksize"), node.word("mode", "DCR CRD")),
                 {node[0]})};
}

Stretch stretch_of(Index size, Index start, Index end, Index step) {
  if (step == 0) refuse("a step is 0");
  if (size == 0) return {};
  step = std::clamp(step, -size, size);
  const Index last = step > 0 ? size : size - 1;
  start = std::clamp<Index>(start < 0 ? start + size : start, 0, last);
  end = std::clamp<Index>(end < 0 ? end + size : end, step > 0 ? 0 : -1, last);
  return {start,
          divide_up(std::max<Index>(step > 0 ? end - start : start - end, 0), std::abs(step)),
          step};
}

Values slice(Builder& b, const Node& node) {
  const Value& x = node[0];
  const Shape starts = node.list(b, "starts", 1);
  const Shape ends = node.list(b, "ends", 2);
  Shape axes = node.list(b, "axes", 3);
  Shape steps = node.list(b, "steps", 4);
  axes = x.axes(axes.empty() ? counting(0, std::ssize(starts)) : axes);
  if (steps.empty()) steps.assign(starts.size(), 1);
  if (starts.size() != axes.size() || ends.size() != axes.size() || steps.size() != axes.size()) {
    refuse("its starts, ends, axes and steps differ in length");
  }
  std::vector<Stretch> stretches;
  for (const Index size : x.shape) stretches.push_back({0, size});
  for (std::size_t i = 0; i < axes.size(); ++i) {
    stretches[axes[i]] = stretch_of(x.shape[axes[i]], starts[i], ends[i], steps[i]);
  }
  return {b.slice(x, stretches)};
}

Shape even_parts(Index total, Index count, Index size) {
  if (count > kMaxNodes) refuse("it is past the limit of {} parts", kMaxNodes);
  Shape sizes;
  for (Index i = 0; i < count; ++i) sizes.push_back(std::clamp<Index>(total - i * size, 0, size));
  return sizes;
}

Values parts_of(Builder& b, const Value& x, Index axis, const Shape& sizes) {
  Values parts;
  Index start = 0;
  for (const Index size : sizes) {
    parts.push_back(b.slice(x, axis, {start, check_shape({size})[0]}));
    start += size;
  }
  if (start != x.shape[axis]) refuse("its parts take {} of the axis's {}", start, x.shape[axis]);
  return parts;
}

Values split_up(Builder& b, const Node& node) {
  const Index axis = node[0].axis(node.integer("axis", 0));
  const Index total = node[0].shape[axis];
  const Index count = std::ssize(node.outputs);
  Shape sizes = node.list(b, "split", 1);
  if (sizes.empty()) sizes = even_parts(total, count, divide_up(total, count));
  if (std::ssize(sizes) != count) refuse("it has {} sizes for {} outputs", sizes.size(), count);
  return parts_of(b, node[0], axis, sizes);
}

Values split_to_sequence(Builder& b, const Node& node) {
  const Value& x = node[0];
  const Index axis = x.axis(node.integer("axis", 0));
  Shape sizes = node.has_input(1) ? b.integers(node[1], "split") : Shape{1};
  if (!node.has_input(1) || node[1].rank() == 0) {
    const Index size = std::clamp<Index>(sizes[0], 1, kMaxElements);
    sizes = even_parts(x.shape[axis], divide_up(x.shape[axis], size), size);
  }
  if (std::ssize(sizes) > 4 * kSmallConstant)
    skip("its sequence is longer than {}", 4 * kSmallConstant);
  Values parts = parts_of(b, x, axis, sizes);
  for (Value& part : parts) {
    if (node.has_input(1) || node.flag("keepdims", true)) break;
    part.shape.erase(part.shape.begin() + axis);
  }
  return {Value{.type = Type::sequence, .items = std::make_shared<Values>(std::move(parts))}};
}

// A negative pad crops, which is done first.
Value padded(Builder& b, Value x, Shape before, Shape after, const std::string& mode,
             const Value& value) {
  std::vector<Stretch> kept;
  Shape whole;
  for (Index axis = 0; axis < x.rank(); ++axis) {
    for (const Index each : {before[axis], after[axis]}) {
      if (each < -kMaxElements || each > kMaxElements)
        refuse("axis {} can't be padded by {}", axis, each);
    }
    whole.push_back(before[axis] + x.shape[axis] + after[axis]);
    const Index start = std::max<Index>(-before[axis], 0);
    kept.push_back({start, x.shape[axis] - start + std::min<Index>(after[axis], 0)});
    before[axis] = std::max<Index>(before[axis], 0);
    after[axis] = std::max<Index>(after[axis], 0);
  }
  const auto is_gone = [](const Stretch& each) { return each.count <= 0; };
  if (mode == "constant" && std::ranges::any_of(kept, is_gone))
    return b.expand(value, check_shape(whole));
  x = b.slice(x, kept);
  if (mode != "constant") return b.pad(x, before, after, mode);
  const Number number = value.numbers ? value.numbers->front() : NAN;
  if (std::isfinite(number) && static_cast<float>(number) == number && !x.numbers &&
      (is_real(x.type) || std::abs(number) < kMaxElements)) {
    return b.pad(x, before, after, mode, number);
  }
  for (Index axis = 0; axis < x.rank(); ++axis) {
    const auto margin = [&](Index size) {
      Shape shape = x.shape;
      shape[axis] = size;
      return b.expand(value, shape);
    };
    x = b.concat({margin(before[axis]), x, margin(after[axis])}, axis);
  }
  return x;
}

Values pad(Builder& b, const Node& node) {
  const Value& x = node[0];
  const Shape pads = node.list(b, node.has("paddings") ? "paddings" : "pads", 1);
  const Shape axes =
      node.has_input(3) ? x.axes(b.integers(node[3], "axes")) : counting(0, x.rank());
  if (pads.size() != 2 * axes.size())
    refuse("it has {} pads for {} axes", pads.size(), axes.size());
  Shape before(x.rank());
  Shape after(x.rank());
  for (std::size_t i = 0; i < axes.size(); ++i) {
    before[axes[i]] = pads[i];
    after[axes[i]] = pads[axes.size() + i];
  }
  const Value value = node.has_input(2) && node[2].elements() > 0
                          ? node[2].as({})
                          : b.cast(scalar(Type::f32, node.real("value", 0)), x.type);
  return {padded(b, x, before, after, node.word("mode", "constant reflect edge wrap"), value)};
}

Values center_crop_pad(Builder& b, const Node& node) {
  const Value& x = node[0];
  const Shape sizes = check_shape(b.integers(node[1], "shape"));
  const Shape axes = x.axes(node.integers("axes", counting(0, x.rank())));
  if (sizes.size() != axes.size()) refuse("it has {} sizes for {} axes", sizes.size(), axes.size());
  Shape before(x.rank());
  Shape after(x.rank());
  for (std::size_t i = 0; i < axes.size(); ++i) {
    const Index more = sizes[i] - x.shape[axes[i]];
    before[axes[i]] = more / 2;
    after[axes[i]] = more - more / 2;
  }
  return {padded(b, x, before, after, "constant", scalar(x.type, 0))};
}

}  // namespace

Rules movement_rules() {
  return {{"Transpose", "perm", transpose},
          {"Flatten", "axis", flatten},
          {"Concat", "axis", concat},
          {"DepthToSpace SpaceToDepth", "blocksize mode", blocks},
          {"Slice", "starts ends axes", slice},
          {"Split", "axis split num_outputs", split_up},
          {"SplitToSequence", "axis keepdims", split_to_sequence},
          {"Pad", "mode pads paddings value", pad},
          {"CenterCropPad", "axes", center_crop_pad},
          {"Tile", "",
           [](Builder& b, const Node& node) -> Values {
             return {b.tile(node[0], b.integers(node[1], "repeats"))};
           }},
          {"Expand", "", [](Builder& b, const Node& node) -> Values {
             const Shape shape = check_shape(b.integers(node[1], "shape"));
             return {b.expand(node[0], broadcast(node[0].shape, shape))};
           }}};
}

}  // namespace hone::internal::importer
