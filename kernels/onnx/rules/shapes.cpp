// Nodes that are no step: constants, other shapes for the same tensor, and sequences.
#include <algorithm>
#include <cmath>

#include "kernels/core/text.hpp"
#include "kernels/onnx/node.hpp"

namespace hone::internal::importer {
namespace {

Value tensor_attribute(Builder& b, const Node& node) {
  if (!node.attribute("value").tensor) refuse("its value is not a tensor");
  return b.stored(*node.attribute("value").tensor);
}

Values constant(Builder& b, const Node& node) {
  if (node.attributes.empty() || node.has("value")) return {tensor_attribute(b, node)};
  const auto& [name, given] = *node.attributes.rbegin();
  const Value list = name.starts_with("value_int")
                         ? b.list(given->integers)
                         : b.generated(Type::f32, {std::ssize(given->reals)},
                                       [reals = given->reals](Index i) { return reals[i]; });
  return {name.ends_with('s') ? list : list.as({})};
}

Values constant_of_shape(Builder& b, const Node& node) {
  const Value value = node.has("value") ? tensor_attribute(b, node) : scalar(Type::f32, 0);
  return {b.filled(value.type, b.integers(node[0], "shape"), b.number(value, "value"))};
}

Values range(Builder& b, const Node& node) {
  const Number start = b.number(node[0], "start");
  const Number delta = b.number(node[2], "delta");
  if (delta == 0) refuse("its delta is 0");
  // In doubles, as runtimes count.
  const Number steps = (b.number(node[1], "limit") - start) / delta;
  const Index count =
      to_index(std::ceil(is_real(node[0].type) ? static_cast<double>(steps) : steps));
  return {b.generated(node[0].type, {std::max<Index>(count, 0)},
                      [=](Index i) { return start + i * delta; })};
}

Values eye_like(Builder& b, const Node& node) {
  const Value& x = node[0].of_rank(2, 2);
  const Type type = static_cast<Type>(node.integer("dtype", static_cast<int>(x.type)));
  return {b.generated(type, x.shape, [k = node.integer("k", 0), width = x.shape[1]](Index i) {
    return i % width - i / width == k;
  })};
}

Values shape_of(Builder& b, const Node& node) {
  const Index rank = node[0].rank();
  const auto place = [&](Index given) {
    return std::clamp<Index>(given < 0 ? given + rank : given, 0, rank);
  };
  const Index start = place(node.integer("start", 0));
  return {b.list(part_of(node[0].shape, start, std::max(start, place(node.integer("end", rank)))))};
}

Values reshape(Builder& b, const Node& node) {
  const Value& x = node[0];
  Shape shape = node.list(b, "shape", 1);
  for (Index i = 0; i < std::min(x.rank(), std::ssize(shape)); ++i) {
    if (shape[i] == 0 && !node.flag("allowzero")) shape[i] = x.shape[i];
  }
  if (const auto open = std::ranges::find(shape, -1); open != shape.end()) {
    *open = 1;
    *open = x.elements() / std::max<Index>(element_count(check_shape(shape)), 1);
  }
  return {x.as(shape)};
}

Values squeeze(Builder& b, const Node& node) {
  const Value& x = node[0];
  const Shape axes = x.axes(node.list(b, "axes", 1));
  Shape shape;
  for (Index axis = 0; axis < x.rank(); ++axis) {
    if (axes.empty() ? x.shape[axis] != 1 : std::ranges::count(axes, axis) == 0) {
      shape.push_back(x.shape[axis]);
    }
  }
  return {x.as(shape)};
}

Values unsqueeze(Builder& b, const Node& node) {
  const Shape given = node.list(b, "axes", 1);
  Shape axes = node[0].as_rank(node[0].rank() + std::ssize(given)).axes(given);
  std::ranges::sort(axes);
  Shape shape = node[0].shape;
  for (const Index axis : axes) shape.insert(shape.begin() + axis, 1);
  return {node[0].as(shape)};
}

Values dropout(Builder& b, const Node& node) {
  if (node.has_input(2) && b.number(node[2], "training_mode") != 0 &&
      (!node.has_input(1) || b.number(node[1], "ratio") != 0)) {
    skip("it is in training mode");
  }
  if (!node.wants(1)) return {node[0]};
  return {node[0], b.filled(node.opset < 10 ? node[0].type : Type::boolean, node[0].shape, 1)};
}

const Values& items_of(const Value& sequence) {
  if (!sequence.items) skip("its sequence is not made in the model");
  return *sequence.items;
}

Values sequence_at(Builder& b, const Node& node) {
  const Values& items = items_of(node[0]);
  const Index place = to_index(b.number(node[1], "position"));
  if (place < -std::ssize(items) || place >= std::ssize(items)) {
    refuse("a sequence of {} has no position {}", items.size(), place);
  }
  return {items[place < 0 ? place + items.size() : place]};
}

Values concat_from_sequence(Builder& b, const Node& node) {
  Values parts = items_of(node[0]);
  if (parts.empty()) refuse("its sequence is empty");
  const bool is_stack = node.flag("new_axis");
  const Index axis = parts[0].as_rank(parts[0].rank() + is_stack).axis(node.integer("axis"));
  for (Value& part : parts) {
    Shape shape = part.of_rank(axis, kMaxAxes).shape;
    shape.insert(shape.begin() + axis, is_stack, 1);
    part = part.as(shape);
  }
  return {b.concat(parts, axis)};
}

}  // namespace

Rules shape_rules() {
  return {{"Constant", "value value_float value_floats value_int value_ints", constant},
          {"ConstantOfShape", "value", constant_of_shape},
          {"Range", "stash_type", range},
          {"EyeLike", "dtype k", eye_like},
          {"Shape", "start end", shape_of},
          {"Reshape", "shape allowzero", reshape},
          {"Squeeze", "axes", squeeze},
          {"Unsqueeze", "axes", unsqueeze},
          {"Dropout", "ratio seed is_test", dropout},
          {"SequenceAt", "", sequence_at},
          {"ConcatFromSequence", "axis new_axis", concat_from_sequence},
          {"Identity", "", [](Builder&, const Node& node) -> Values { return {node[0]}; }},
          {"Size", "",
           [](Builder&, const Node& node) -> Values {
             return {scalar(Type::i64, node[0].elements())};
           }},
          {"SequenceLength", "",
           [](Builder&, const Node& node) -> Values {
             return {scalar(Type::i64, items_of(node[0]).size())};
           }},
          {"SequenceConstruct", "", [](Builder&, const Node& node) -> Values {
             return {Value{.type = Type::sequence,
                           .items = std::make_shared<Values>(node.all_inputs())}};
           }}};
}

}  // namespace hone::internal::importer
