// What rules make a graph with. An operation on small constants is done at once, exactly, and one
// that changes nothing is no step. Any rank serves, and so do empty tensors. All throw a Refusal.
#pragma once

#include <functional>
#include <set>
#include <string>
#include <string_view>

#include "kernels/onnx/refusal.hpp"
#include "kernels/onnx/storage.hpp"
#include "kernels/onnx/value.hpp"

namespace hone::internal::importer {

// Along one axis: `count` elements from `start` on, `step` apart.
struct Stretch {
  Index start = 0;
  Index count = 0;
  Index step = 1;
};

class Builder {
 public:
  explicit Builder(std::shared_ptr<const Source> source) : source_(std::move(source)) {}

  Graph graph;
  std::set<std::string> notes;

  // The steps that follow are this node's, and abandon_node() takes them back.
  void begin_node(std::string name);
  void abandon_node();

  // Ports, in the model's types. An output is false if its type or its size can't be one.
  Value input(const std::string& name, Type type, const Shape& shape);
  bool output(const std::string& name, const Value& value);

  // Constants.
  Value stored(const StoredTensor& tensor);
  Value absent(Type type, const Shape& shape, const Status& why);  // Loading it fails.
  Value generated(Type type, const Shape& shape, std::function<Number(Index)> element);
  Value filled(Type type, const Shape& shape, Number number);
  Value list(const Shape& integers);
  Value positions(Index count, Index axis, Index rank);  // 0, 1, 2 and so on, along an axis.

  // The elements of a constant. The node is skipped if `what` depends on data.
  Numbers numbers(const Value& value, std::string_view what);
  Number number(const Value& value, std::string_view what);
  Shape integers(const Value& value, std::string_view what);

  // For an operand where a model usually has weights. See Options::inputs_are_weights.
  Value as_weights(const Value& value);

  // A small constant that what reads it is to take in a step, and not at once.
  Value as_tensor(const Value& value) {
    return {value.type, value.shape, tensor_of(value), nullptr, true};
  }

  // The problem that `line` spells, in the type of the first input, which is the result's too
  // unless `type` is given. A constant that is left out has no type.
  Value step(const std::string& line, const Values& inputs, const Values& constants = {},
             Type type = Type::unknown);

  Value pointwise(std::string_view expression, const Values& inputs, Type type = Type::unknown);
  Value add(const Value& a, const Value& b);
  Value cast(const Value& x, Type type);
  Value scaled(const Value& x, Number factor);
  Value reduce(const Value& x, Shape axes, std::string_view mode);  // The axes stay, with size 1.

  // An operator that works along one axis. `line` lacks the input and the axis.
  Value along_axis(std::string_view line, const Value& x, Index axis, Type type = Type::unknown);

  Value permute(const Value& x, const Shape& order);
  Value slice(const Value& x, const std::vector<Stretch>& stretches);
  Value slice(const Value& x, Index axis, Stretch stretch);
  Value tile(const Value& x, const Shape& repeats);
  Value expand(const Value& x, const Shape& shape);  // To exactly that shape.
  Value concat(Values parts, Index axis);
  Value gather(const Value& x, const Value& indices, Index axis);
  Value pad(const Value& x, const Shape& before, const Shape& after,
            std::string_view mode = "constant", float value = 0);

  // As NumPy's, with `b` transposed in its last two axes if so told.
  Value matmul(const Value& a, const Value& b, bool is_transposed = false);

 private:
  TensorId tensor_of(const Value& value);
  Value lazy(Type type, const Shape& shape, Loader loader);
  Graph graph_giving(const Value& constant);

  std::shared_ptr<const Source> source_;
  std::string node_;
  std::size_t steps_before_node_ = 0;
  std::size_t tensors_before_node_ = 0;
  std::vector<Index> writers_;  // For each tensor, its step, or a negative number.
  double spent_on_constants_ = 0;
};

Value small_constant(Type type, const Shape& shape, Numbers numbers);
Value scalar(Type type, Number number);

// Whether a result of this shape is computed now.
bool is_small(const Values& inputs, const Shape& shape);

// For a rank that no step takes: changes one axis at a time, as the middle one of three.
Value axis_by_axis(Value x, const std::function<Value(const Value&, Index)>& change);

// "input=A+B+C".
std::string input_list(const Values& inputs);

}  // namespace hone::internal::importer
