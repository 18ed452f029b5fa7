// An expression of one to three tensors, which are broadcast to one shape as in NumPy.
#include <algorithm>
#include <cmath>

#include "kernels/core/rounding.hpp"
#include "kernels/core/text.hpp"
#include "kernels/geometry/broadcast.hpp"

namespace hone::internal::pointwise {
namespace {

constexpr std::string_view kLinesType = "dtype";  // Stands for the type that the line names.

Result<Shape> common_shape(const std::vector<Shape>& inputs) {
  Shape common;
  for (const Shape& input : inputs) {
    if (input.size() > common.size())
      common.insert(common.begin(), input.size() - common.size(), 1);
    auto size = common.end() - std::ssize(input);
    for (const Index own : input) {
      if (own != 1 && *size != 1 && own != *size) {
        return bad_input("input {} can't be broadcast with those before it: {} meets {}",
                         to_string(input), own, *size);
      }
      *size = std::max(*size, own);
      ++size;
    }
  }
  return common;
}

// Gives each operand its type from the attribute, and respells that.
Status assign_types(Attributes& attributes, std::string_view name, std::span<Operand> operands) {
  if (attributes.is_default(name)) return {};
  const std::vector<std::string_view> words = attributes.words(name);
  if (words.size() != operands.size()) {
    return bad_input("{} is {}, but takes one type for each of {}", name,
                     quote(attributes.text(name)),
                     name == "to" ? "one output" : fmt::format("{} inputs", operands.size()));
  }
  bool differs = false;
  std::vector<std::string> spelt;
  for (Operand& operand : operands) {
    const DataType usual = operand.dtype;
    if (words[spelt.size()] != kLinesType) operand.dtype = *parse_dtype(words[spelt.size()]);
    differs = differs || operand.dtype != usual;
    spelt.emplace_back(to_string(operand.dtype));
  }
  return attributes.set(name, differs ? join(spelt, "+") : std::string(kLinesType));
}

Result<Signature> signature(Attributes& attributes, Storage storage) {
  const std::vector<Shape>& inputs = attributes.lists("input");
  const Expression& expression = attributes.expression("expr");
  if (inputs.size() > Expression::kVariables) {
    return bad_input("has {} inputs, past the limit of {}", inputs.size(), Expression::kVariables);
  }
  for (auto i = static_cast<int>(inputs.size()); i < Expression::kVariables; ++i) {
    if (expression.uses(i)) return bad_input("expr uses {}, but has no input for it", "xyz"[i]);
  }
  HONE_ASSIGN(Shape output, common_shape(inputs));
  std::vector<Operand> operands;
  operands.reserve(inputs.size() + 1);
  for (const Shape& input : inputs) operands.push_back(storage.input(input));
  operands.push_back(storage.output(std::move(output)));
  HONE_TRY(assign_types(attributes, "types", std::span(operands).first(inputs.size())));
  HONE_TRY(assign_types(attributes, "to", std::span(operands).last(1)));
  if (!has_float(operands)) HONE_TRY(expression.check_integral().at("expr"));
  return Signature{std::move(operands)};
}

// What an output of the type holds for a number. A byte keeps the low bits.
double stored(double value, DataType dtype) {
  if (dtype == DataType::boolean) return value != 0;
  if (dtype == DataType::u8) return static_cast<std::uint8_t>(to_integer(value));
  return dtype == DataType::i8 ? static_cast<std::int8_t>(to_integer(value)) : to_integer(value);
}

Sum stored(Rounded real, DataType dtype) {
  if (is_float(dtype)) return {.value = real.value, .slack = real.error};
  const double value = stored(real.value, dtype);
  const bool is_sure =
      real.error == 0 || (dtype == DataType::boolean ? std::abs(real.value) > real.error
                                                     : to_integer(real.value - real.error) ==
                                                           to_integer(real.value + real.error));
  const bool is_wide = element_bytes(dtype) > 1;
  return {.value = value, .slack = is_sure ? 0 : (is_wide ? real.error + 1 : HUGE_VAL)};
}

Arithmetic reference(const Problem& problem) {
  const Shape& shape = problem.output().shape;
  std::vector<Shape> strides;
  for (const Operand& input : problem.inputs()) {
    strides.push_back(broadcast_strides(input.shape, Layout::nchw, shape.size()));
  }
  return [shape, strides, expression = problem.attributes().expression("expr"),
          is_real = has_float(problem.operands()),
          dtype = problem.output().dtype](OperandValues operands, Index output) {
    const Coordinates at = coordinates_of(output, shape);
    std::array<Rounded, Expression::kVariables> reals{};
    std::array<std::int32_t, Expression::kVariables> integers{};
    for (std::size_t i = 0; i < strides.size(); ++i) {
      Index index = 0;
      for (std::size_t axis = 0; axis < shape.size(); ++axis) index += at[axis] * strides[i][axis];
      reals[i] = Rounded::of(operands.exact(i, index));
      integers[i] = to_integer(operands.exact(i, index));
    }
    if (is_real) return stored(evaluate_rounded(expression, reals), dtype);
    return Sum{.value = stored(expression.on_integers(integers), dtype)};
  };
}

}  // namespace

Operator declare() {
  using Kind = Attribute::Kind;
  const std::vector<std::string_view> types{"f32", "f16", "u8",   "i8",
                                            "i32", "i64", "bool", kLinesType};
  return {.name = "pointwise",
          .attributes = {{"input", Kind::lists},
                         {"expr", Kind::expression},
                         {"types", Kind::words, kLinesType, 0, types},
                         {"to", Kind::words, kLinesType, 0, types}},
          .signature = signature,
          .arithmetic = reference,
          .takes_any_dtype = true};
}

}  // namespace hone::internal::pointwise
