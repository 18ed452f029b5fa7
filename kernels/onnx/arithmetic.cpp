// The builder's operations that compute: each one's shape, its value for small constants, and its
// steps.
#include <algorithm>
#include <cmath>
#include <map>

#include "kernels/core/expression.hpp"
#include "kernels/core/text.hpp"
#include "kernels/onnx/builder.hpp"
#include "kernels/onnx/file.hpp"

namespace hone::internal::importer {
namespace {

// Expression's own reference is in doubles, which don't hold every int64.
using Exact = Number (*)(Number x, Number y, Number z);
Exact exact_form(std::string_view expression) {
  using N = Number;
  static const std::map<std::string_view, Exact> forms{
      {"x", [](N x, N, N) { return x; }},
      {"-x", [](N x, N, N) { return -x; }},
      {"abs(x)", [](N x, N, N) { return std::abs(x); }},
      {"x+y", [](N x, N y, N) { return x + y; }},
      {"x-y", [](N x, N y, N) { return x - y; }},
      {"x*y", [](N x, N y, N) { return x * y; }},
      {"x/y", [](N x, N y, N) { return x / y; }},
      {"pow(x,y)", [](N x, N y, N) { return std::pow(x, y); }},
      {"fmod(x,y)", [](N x, N y, N) { return std::fmod(x, y); }},
      {"mod(x,y)",
       [](N x, N y, N) {
         const N rest = std::fmod(x, y);
         return rest != 0 && (rest < 0) != (y < 0) ? rest + y : rest;
       }},
      {"min(x,y)", [](N x, N y, N) { return x < y || std::isnan(x) ? x : y; }},
      {"max(x,y)", [](N x, N y, N) { return x > y || std::isnan(x) ? x : y; }},
      {"eq(x,y)", [](N x, N y, N) -> N { return x == y; }},
      {"lt(x,y)", [](N x, N y, N) -> N { return x < y; }},
      {"le(x,y)", [](N x, N y, N) -> N { return x <= y; }},
      {"lt(y,x)", [](N x, N y, N) -> N { return y < x; }},
      {"le(y,x)", [](N x, N y, N) -> N { return y <= x; }},
      {"where(x,y,z)", [](N x, N y, N z) { return x != 0 ? y : z; }}};
  const auto form = forms.find(expression);
  return form == forms.end() ? nullptr : form->second;
}

// Drops axes of 1, and joins neighbours that each input treats alike. The ranks are equal.
void merge_axes(Values& inputs, const Shape& shape) {
  std::vector<Shape> merged(inputs.size());
  int previous = -1;
  for (std::size_t axis = 0; axis < shape.size(); ++axis) {
    if (shape[axis] == 1) continue;
    int pattern = 0;
    for (const Value& each : inputs) pattern = 2 * pattern + (each.shape[axis] == 1);
    for (std::size_t i = 0; i < inputs.size(); ++i) {
      if (pattern != previous) merged[i].push_back(1);
      merged[i].back() *= inputs[i].shape[axis];
    }
    previous = pattern;
  }
  for (std::size_t i = 0; i < inputs.size(); ++i) inputs[i] = inputs[i].as(merged[i]);
}

}  // namespace

Value Builder::pointwise(std::string_view expression, const Values& inputs, Type type) {
  if (type == Type::unknown) type = inputs[0].type;
  Shape shape;
  for (const Value& each : inputs) shape = broadcast(shape, each.shape);
  if (is_small(inputs, shape) && stored_bytes(type) > 0) {
    std::vector<Numbers> operands(3, Numbers(element_count(shape)));
    for (std::size_t i = 0; i < inputs.size(); ++i) operands[i] = *expand(inputs[i], shape).numbers;
    const Exact exact = exact_form(expression);
    const Expression parsed = or_refuse(Expression::parse(exact != nullptr ? "x" : expression));
    for (std::size_t i = 0; i < operands[0].size(); ++i) {
      Number& x = operands[0][i];
      const Number y = operands[1][i];
      const Number z = operands[2][i];
      x = rounded_to(
          type, exact != nullptr ? exact(x, y, z) : parsed({{double(x), double(y), double(z)}}));
    }
    return small_constant(type, shape, std::move(operands[0]));
  }
  Values operands;
  std::vector<std::string> types;
  const auto spelling = [](Type each) {
    if (!inner_dtype(each)) skip("its tensors are {}", name_of(each));
    return std::string(to_string(*inner_dtype(each)));
  };
  for (const Value& each : inputs) {
    operands.push_back(each.as_rank(std::ssize(shape)));
    types.push_back(spelling(each.type));
  }
  if (shape.size() > kMaxRank) merge_axes(operands, shape);
  if (operands[0].rank() > kMaxRank) {
    for (Value& each : operands)
      each = expand(each.as(inputs[&each - operands.data()].shape), shape);
    merge_axes(operands, shape);
  }
  const std::string line =
      fmt::format("pointwise {} expr={} types={} to={} dtype={}", input_list(operands), expression,
                  join(types, "+"), spelling(type), is_real(type) ? spelling(type) : types[0]);
  return step(line, operands, {}, type).as(shape);
}

Value Builder::add(const Value& a, const Value& b) {
  if (a.shape != b.shape || a.is_constant || b.is_constant || a.type != b.type ||
      !is_real(a.type) || a.rank() > kMaxRank) {
    return pointwise("x+y", {a, b});
  }
  return step("add " + input_list({a}), {a, b}).as(a.shape);
}

Value Builder::cast(const Value& x, Type type) {
  if (x.type == type) return x;
  if (type == Type::unknown) refuse("it names no type");
  const bool is_widening = stored_bytes(type) >= 4 && stored_bytes(x.type) > 0;
  if (x.tensor == kNoTensor || !is_widening || inner_dtype(x.type) != inner_dtype(type)) {
    if (type == Type::i16 || type == Type::u16) skip("its tensors are {}", name_of(type));
    return pointwise("x", {x}, type);
  }
  Value same = x;
  same.type = type;
  return same;
}

Value Builder::scaled(const Value& x, Number factor) {
  return factor == 1 ? x : pointwise("x*y", {x, scalar(x.type, rounded_to(x.type, factor))});
}

Value Builder::reduce(const Value& x, Shape axes, std::string_view mode) {
  Shape shape = x.shape;
  for (const Index axis : axes) shape[axis] = 1;
  if (shape == x.shape) return x;
  std::ranges::sort(axes);
  const bool is_sum = mode == "sum" || mode == "mean";
  if (x.elements() == 0) {
    const Index bits = x.type == Type::boolean ? 1 : 8 * stored_bytes(x.type);
    const Number sign = mode == "max" ? -1 : 1;
    const bool is_signed = x.type != Type::boolean && x.type != Type::u8;
    const Number lowest = is_signed ? -std::ldexp(1.0L, bits - 1) : 0;
    const Number bound =
        is_real(x.type) ? sign * HUGE_VALL : lowest + (sign > 0 ? std::ldexp(1.0L, bits) - 1 : 0);
    return filled(x.type, shape, is_sum ? 0 : (mode == "product" ? 1 : bound));
  }
  if (x.numbers) {
    const Exact exact = exact_form(is_sum              ? "x+y"
                                   : mode == "product" ? "x*y"
                                                       : fmt::format("{}(x,y)", mode));
    Shape order = counting(0, x.rank());
    std::ranges::stable_partition(order, [&](Index axis) { return shape[axis] != x.shape[axis]; });
    Numbers numbers = *permute(x, order).numbers;
    const Index count = element_count(shape);
    for (Index i = count; i < x.elements(); ++i) {
      numbers[i % count] = exact(numbers[i % count], numbers[i], 0);
    }
    numbers.resize(count);
    const Index terms = mode == "mean" ? x.elements() / count : 1;
    for (Number& each : numbers) each = rounded_to(x.type, each / terms);
    return small_constant(x.type, shape, std::move(numbers));
  }
  if (x.rank() > kMaxRank) {
    return axis_by_axis(x, [&](const Value& part, Index axis) {
      return shape[axis] == 1 ? reduce(part, {1}, mode) : part;
    });
  }
  return step(fmt::format("reduce {} axes={} mode={}", input_list({x}), to_string(axes), mode),
              {x});
}

Value Builder::along_axis(std::string_view line, const Value& x, Index axis, Type type) {
  const bool fits = x.rank() <= kMaxRank;
  const Value part = fits ? x : x.around(axis);
  const Index place = fits ? axis : 1;
  const Value result = step(fmt::format("{} {} {}={}", line, input_list({part}),
                                        line.starts_with("reduce") ? "axes" : "axis", place),
                            {part}, {}, type);
  Shape shape = x.shape;
  shape[axis] = result.shape[place];
  return result.as(shape);
}

Value Builder::matmul(const Value& a, const Value& b, bool is_transposed) {
  a.of_rank(1, kMaxAxes);
  if (b.of_rank(1, kMaxAxes).rank() == 1) {
    const Value column = matmul(a, b.as({b.elements(), 1}));
    return column.as(part_of(column.shape, 0, column.rank() - 1));
  }
  const Index n = b.shape[b.rank() - (is_transposed ? 2 : 1)];
  const Index k = b.shape[b.rank() - (is_transposed ? 1 : 2)];
  if (a.shape.back() != k) {
    refuse("{} can't be multiplied by {}", to_string(a.shape), to_string(b.shape));
  }
  const Index first = std::max<Index>(a.rank() - 2, 0);
  const Shape rows = part_of(a.shape, first, a.rank() - 1);
  const Shape batch = broadcast(part_of(a.shape, 0, first), part_of(b.shape, 0, b.rank() - 2));
  const Shape shape = check_shape(joined({batch, rows, {n}}));
  if (a.elements() == 0 || b.elements() == 0) return filled(a.type, shape, 0);
  if (b.elements() > k * n) {
    return step(fmt::format("matmul batch={} m={} n={} k={} transposed={:d}", element_count(batch),
                            element_count(rows), n, k, is_transposed),
                {expand(a, joined({batch, rows, {k}})),
                 expand(b, joined({batch, part_of(b.shape, b.rank() - 2, b.rank())}))})
        .as(shape);
  }
  const std::string sizes = fmt::format("m={} n={} k={}", a.elements() / k, n, k);
  const Value weights = as_weights(b);
  if (!weights.is_constant) {
    return step(fmt::format("matmul {} transposed={:d}", sizes, is_transposed), {a, b}).as(shape);
  }
  const Value matrix = is_transposed ? permute(weights.as({n, k}), {1, 0}) : weights;
  return step("gemm " + sizes, {a}, {matrix, Value{}}).as(shape);
}

}  // namespace hone::internal::importer
