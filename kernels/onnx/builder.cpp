// Ports, constants and steps.
#include "kernels/onnx/builder.hpp"

#include <algorithm>
#include <cstring>
#include <map>

#include "kernels/core/syntax.hpp"
#include "kernels/core/text.hpp"
#include "kernels/graph/evaluate.hpp"

namespace hone::internal::importer {
namespace {

// A few bytes of a model can ask for a constant of any size.
constexpr Index kMaxGenerated = Index{1} << 28;

// In elements and flops, over all the larger constants whose values a model's rules ask for.
constexpr double kMaxSpentOnConstants = 2e7;

DataType dtype_in_steps(Type type) {
  if (!inner_dtype(type)) skip("its tensors are {}", name_of(type));
  return *inner_dtype(type);
}

Shape check_generated(const Shape& shape) {
  if (element_count(check_shape(shape)) <= kMaxGenerated) return shape;
  refuse("{} is past the limit of {} elements for a constant that is not stored", to_string(shape),
         kMaxGenerated);
}

// The same cast serves both kinds of port.
Problem port_cast(const Shape& shape, DataType from, DataType to) {
  const bool fits = !shape.empty() && shape.size() <= kMaxRank;
  return or_refuse(parse_problem(fmt::format("pointwise input={} expr=x to={} dtype={}",
                                             to_string(fits ? shape : Shape{element_count(shape)}),
                                             to_string(to), to_string(from))));
}

}  // namespace

Value small_constant(Type type, const Shape& shape, Numbers numbers) {
  if (stored_bytes(type) == 0) skip("its tensors are {}", name_of(type));
  return {type, check_shape(shape), kNoTensor, std::make_shared<Numbers>(std::move(numbers)), true};
}

Value scalar(Type type, Number number) { return small_constant(type, {}, {number}); }

std::string input_list(const Values& inputs) {
  std::vector<std::string> shapes;
  for (const Value& each : inputs) shapes.push_back(each.rank() > 0 ? to_string(each.shape) : "1");
  return "input=" + join(shapes, "+");
}

void Builder::begin_node(std::string name) {
  node_ = std::move(name);
  steps_before_node_ = graph.steps.size();
  tensors_before_node_ = graph.tensors.size();
}

void Builder::abandon_node() {
  graph.steps.erase(graph.steps.begin() + steps_before_node_, graph.steps.end());
  graph.tensors.resize(tensors_before_node_);
}

Value Builder::input(const std::string& name, Type type, const Shape& shape) {
  Value value{type, check_shape(shape)};
  const std::optional<DataType> dtype = port_dtype(type);
  if (!dtype) return value;
  if (value.elements() == 0) return small_constant(type, shape, {});
  value.tensor = graph.add(Tensor{*dtype, value.elements()});
  graph.inputs.push_back({name, shape, value.tensor});
  if (*dtype != *inner_dtype(type)) {
    value.tensor = graph.add(port_cast(shape, *dtype, *inner_dtype(type)), {value.tensor});
  }
  return value;
}

bool Builder::output(const std::string& name, const Value& value) {
  const std::optional<DataType> dtype = port_dtype(value.type);
  if (!dtype || value.elements() == 0 || (!value.numbers && value.tensor == kNoTensor))
    return false;
  TensorId tensor = value.tensor;
  if (value.numbers) {
    tensor = graph.add(Tensor::constant(*dtype, encode_numbers(*value.numbers, *dtype)));
  } else if (*dtype != graph.tensors[tensor].dtype) {
    tensor = graph.add(port_cast(value.shape, graph.tensors[tensor].dtype, *dtype), {tensor});
  }
  graph.outputs.push_back({name, value.shape, tensor});
  return true;
}

Value Builder::lazy(Type type, const Shape& shape, Loader loader) {
  Value value{.type = type, .shape = check_shape(shape), .is_constant = true};
  if (inner_dtype(type)) {
    if (value.elements() == 0) return small_constant(type, shape, {});
    value.tensor =
        graph.add(Tensor::constant(*inner_dtype(type), value.elements(), std::move(loader)));
  }
  return value;
}

Value Builder::absent(Type type, const Shape& shape, const Status& why) {
  return lazy(type, shape, [status = why.at(source_->name())] { return status; });
}

Value Builder::stored(const StoredTensor& tensor) {
  const Index count = element_count(check_shape(tensor.shape));
  if (stored_bytes(tensor.type) == 0) return lazy(tensor.type, tensor.shape, {});
  if (const Status status = check_data(*source_, tensor); !status) {
    notes.insert(tensor.location ? status.message() : "some weights are sparse, or have no data");
    return absent(tensor.type, tensor.shape, status);
  }
  if (count > kSmallConstant) return lazy(tensor.type, tensor.shape, loader_of(source_, tensor));
  return small_constant(tensor.type, tensor.shape,
                        decode_numbers(read_data(*source_, tensor).bytes, tensor.type));
}

Value Builder::generated(Type type, const Shape& shape, std::function<Number(Index)> element) {
  const Index count = element_count(check_generated(shape));
  const DataType dtype = dtype_in_steps(type);
  const auto part = [type, count, element = std::move(element)](Index first) {
    Numbers numbers(std::min(kSmallConstant, count - first));
    for (Number& number : numbers) number = rounded_to(type, element(first++));
    return numbers;
  };
  if (count <= kSmallConstant) return small_constant(type, shape, part(0));
  return lazy(type, shape, [=] {
    return guarded([&] {
      Bytes bytes;
      for (Index first = 0; first < count; first += kSmallConstant) {
        const Bytes more = encode_numbers(part(first), dtype);
        bytes.insert(bytes.end(), more.begin(), more.end());
      }
      return SharedBytes::of(std::move(bytes));
    });
  });
}

Value Builder::filled(Type type, const Shape& shape, Number number) {
  const Index count = element_count(check_generated(shape));
  if (count <= kSmallConstant) return small_constant(type, shape, Numbers(count, number));
  return lazy(type, shape, [count, one = encode_numbers({{number}}, dtype_in_steps(type))] {
    return guarded([&] {
      Bytes bytes = one;
      bytes.resize(count * one.size());
      for (std::size_t done = one.size(); done < bytes.size(); done *= 2) {
        std::memcpy(&bytes[done], bytes.data(), std::min(done, bytes.size() - done));
      }
      return SharedBytes::of(std::move(bytes));
    });
  });
}

Value Builder::list(const Shape& integers) {
  return generated(Type::i64, {std::ssize(integers)}, [integers](Index i) { return integers[i]; });
}

Value Builder::positions(Index count, Index axis, Index rank) {
  return generated(Type::i32, {count}, [](Index i) { return i; }).along(axis, rank);
}

// The steps that a constant comes from, as a graph of their own.
Graph Builder::graph_giving(const Value& constant) {
  std::map<TensorId, TensorId> renamed{{tensor_of(constant), 0}};
  // A step's output comes after all that it reads.
  for (auto each = renamed.end(); each != renamed.begin();) {
    const TensorId tensor = (--each)->first;
    spent_on_constants_ += graph.tensors[tensor].elements + kSmallConstant;
    if (graph.tensors[tensor].is_constant()) continue;
    const Step& step = graph.steps[writers_[tensor]];
    spent_on_constants_ += step.problem.flops();
    for (const TensorId read : joined({step.inputs, step.constants})) {
      if (read != kNoTensor) renamed.emplace(read, 0);
    }
  }
  Graph part;
  for (auto& [tensor, name] : renamed) {
    name = part.add(graph.tensors[tensor]);
    if (graph.tensors[tensor].is_constant()) continue;
    Step& step = part.steps.emplace_back(graph.steps[writers_[tensor]]);
    for (auto* edges : {&step.inputs, &step.constants, &step.outputs}) {
      for (TensorId& edge : *edges) edge = edge == kNoTensor ? edge : renamed[edge];
    }
  }
  part.outputs.push_back({"constant", constant.shape, std::ssize(part.tensors) - 1});
  return part;
}

Numbers Builder::numbers(const Value& value, std::string_view what) {
  if (value.numbers) return *value.numbers;
  if (!value.is_constant) skip("its {} must be a constant, but depends on data", what);
  const auto check_cost = [&] {
    if (spent_on_constants_ > kMaxSpentOnConstants) skip("its {} is too costly to compute", what);
  };
  check_cost();
  const Graph part = graph_giving(value);
  check_cost();
  const Result<std::vector<Bytes>> bytes = evaluate(part, {});
  if (!bytes) skip("its {} can't be had: {}", what, bytes.status().message());
  const bool is_own = inner_dtype(value.type) == port_dtype(value.type);
  return decode_numbers(bytes->front(),
                        is_own ? value.type : (is_real(value.type) ? Type::f32 : Type::i32));
}

Number Builder::number(const Value& value, std::string_view what) {
  if (value.elements() != 1) refuse("its {} is {}, not one number", what, to_string(value.shape));
  return numbers(value, what)[0];
}

Shape Builder::integers(const Value& value, std::string_view what) {
  Shape all;
  for (const Number each : numbers(value, what)) all.push_back(to_index(each));
  return all;
}

Value Builder::as_weights(const Value& value) {
  if (!value.may_be_weights || value.tensor == kNoTensor) return value;
  return absent(value.type, value.shape, bad_input("its weights are inputs"));
}

TensorId Builder::tensor_of(const Value& value) {
  const DataType dtype = dtype_in_steps(value.type);
  if (value.elements() == 0) skip("it has an empty tensor");
  if (value.type == Type::f64 && !value.is_constant && value.tensor != kNoTensor) {
    notes.insert("its float64 tensors are computed in f32");
  }
  if (value.tensor != kNoTensor) return value.tensor;
  if (!value.numbers) skip("its tensors are {}", name_of(value.type));
  return graph.add(Tensor::constant(dtype, encode_numbers(*value.numbers, dtype)));
}

Value Builder::step(const std::string& line, const Values& inputs, const Values& constants,
                    Type type) {
  if (std::ssize(graph.steps) >= kMaxSteps) refuse("it is past the limit of {} steps", kMaxSteps);
  Value result{.type = type == Type::unknown ? inputs[0].type : type, .is_constant = true};
  std::vector<TensorId> read;
  std::vector<TensorId> given;
  for (const Value& each : inputs) {
    read.push_back(tensor_of(each));
    result.is_constant &= each.is_constant;
  }
  for (const Value& each : constants) {
    given.push_back(each.type == Type::unknown ? kNoTensor : tensor_of(each));
  }
  Result<Problem> problem = parse_problem(line, {.dtype = dtype_in_steps(inputs[0].type)});
  // An expression of reals, such as a root, is valid ONNX for some integers.
  const bool is_for_reals = line.starts_with("pointwise") && !is_real(result.type);
  if (!problem && (is_for_reals || parse_problem(line)))
    skip("its tensors are {}", name_of(inputs[0].type));
  if (!problem) throw Refusal(problem.status());
  for (std::size_t i = 0; const TensorId id : joined({read, given})) {
    const Operand& operand = problem->operands()[i++];
    if (id == kNoTensor) continue;
    const Tensor& tensor = graph.tensors[id];
    if (tensor.dtype == operand.dtype && tensor.elements == operand.elements()) continue;
    refuse("its {} should be {} of {}, not {} elements of {}", operand.name,
           to_string(operand.shape), to_string(operand.dtype), tensor.elements,
           to_string(tensor.dtype));
  }
  result.shape = problem->output().shape;
  result.tensor = graph.add(*std::move(problem), std::move(read), std::move(given), {node_});
  writers_.resize(graph.tensors.size(), -1);
  writers_[result.tensor] = std::ssize(graph.steps) - 1;
  return result;
}

}  // namespace hone::internal::importer
