#include "kernels/core/problem.hpp"

#include <algorithm>

#include "kernels/core/quantisation.hpp"
#include "kernels/core/text.hpp"

namespace hone::internal {
namespace {

Status check_size(std::string_view what, const Shape& shape) {
  if (element_count(shape) <= kMaxElements) return {};
  return bad_input("{} {} is past the limit of {} elements a tensor", what, to_string(shape),
                   kMaxElements);
}

Status check_dtype(const Operator& op, DataType dtype) {
  if (op.takes_any_dtype || is_float(dtype)) return {};
  if (op.takes_quantised) {
    if (is_byte(dtype)) return {};
    return bad_input("dtype {} is for data movement alone; use f32, f16, u8 or i8",
                     to_string(dtype));
  }
  if (!op.moves_data()) {
    return bad_input("dtype {} is not one that {} takes; use f32 or f16", to_string(dtype),
                     op.name);
  }
  if (element_bytes(dtype) <= 4) return {};
  return bad_input("dtype {} is for pointwise alone; use i32", to_string(dtype));
}

void add_residual(std::vector<Operand>& operands) {
  Operand residual = operands.back();
  residual.role = Operand::Role::input;
  residual.name = "residual";
  operands.insert(std::ranges::upper_bound(operands, residual.role, {}, &Operand::role), residual);
}

// The attribute has a number for each input and output.
Status settle_within(Attributes& attributes, std::vector<Operand>& operands) {
  if (!attributes.declares("within") || attributes.is_default("within")) return {};
  Shape within = attributes.list("within");
  const auto constants = std::ranges::count(operands, Operand::Role::constant, &Operand::role);
  if (std::ssize(within) != std::ssize(operands) - constants) {
    return bad_input("within is {}, but needs a number for each of the {} inputs and outputs",
                     to_string(within), std::ssize(operands) - constants);
  }
  auto channels = within.begin();
  for (Operand& operand : operands) {
    if (operand.role == Operand::Role::constant) continue;
    if (operand.layout != Layout::nhwc) return bad_input("within needs layout=nhwc");
    if (*channels == operand.shape[1]) *channels = 0;
    operand.within = *channels++;
    if (operand.within == 0) continue;
    if (operand.within < operand.shape[1]) {
      return bad_input("the {} has {} channels, which don't fit within {}", operand.name,
                       operand.shape[1], operand.within);
    }
    HONE_TRY(check_size("the wider tensor",
                        {operand.shape[0], operand.within, operand.shape[2], operand.shape[3]}));
  }
  attributes.set("within", std::ranges::max(within) > 0 ? within : Shape{0});
  return {};
}

}  // namespace

Result<Problem> Problem::make(const Operator& op, Attributes attributes, Layout layout,
                              DataType dtype) {
  HONE_TRY(attributes.check_complete());
  HONE_TRY(check_dtype(op, dtype));
  if (!is_float(dtype) && attributes.declares("math") && !attributes.is_default("math")) {
    return bad_input("math=f16 needs dtype=f32 or f16");
  }
  HONE_TRY(settle_activation(attributes));
  if (attributes.declares("input")) {
    for (const Shape& input : attributes.lists("input")) HONE_TRY(check_size("input", input));
  }
  HONE_ASSIGN(Signature signature, op.signature(attributes, {layout, dtype}));
  for (const Operand& each : signature.operands) HONE_TRY(check_size(each.name, each.shape));
  if (op.takes_quantised) HONE_TRY(settle_quantisation(attributes, dtype, signature.operands));
  if (Activation::of(attributes).has_residual()) {
    if (!op.takes_residual) {
      return bad_input("act is {}, but that of {} may use only x", quote(attributes.text("act")),
                       op.name);
    }
    add_residual(signature.operands);
  }
  HONE_TRY(settle_within(attributes, signature.operands));
  return Problem(op, std::move(attributes), std::move(signature), layout, dtype);
}

Problem::Problem(const Operator& op, Attributes attributes, Signature signature, Layout layout,
                 DataType dtype)
    : op_(&op),
      user_(op.user.lock()),
      attributes_(std::move(attributes)),
      activation_(Activation::of(attributes_)),
      signature_(std::move(signature)),
      layout_(has_layout() ? layout : Layout::nchw),
      dtype_(user_ == nullptr ? dtype : DataType::f32),
      key_(std::string(op.name) + attributes_.canonical()) {
  if (layout_ != Layout::nchw) key_ += fmt::format(" layout={}", to_string(layout_));
  if (dtype_ != DataType::f32) key_ += fmt::format(" dtype={}", to_string(dtype_));
}

bool Problem::has_layout() const {
  return user_ == nullptr && std::ranges::any_of(operands(), [](const Operand& each) {
           return each.role != Operand::Role::constant && each.shape.size() == 4;
         });
}

bool Problem::is_dense() const {
  return std::ranges::all_of(operands(), [](const Operand& each) { return each.within == 0; });
}

std::span<const Operand> Problem::with_role(Operand::Role role) const {
  const auto [first, last] = std::ranges::equal_range(operands(), role, {}, &Operand::role);
  return {first, last};
}

Index Problem::bytes_of(std::span<const Operand> operands) {
  Index total = 0;
  for (const Operand& each : operands) total += each.bytes();
  return total;
}

std::string layer_of(std::string_view key) {
  std::string layer(key);
  const std::size_t start = layer.find(" layout=");
  if (start != std::string::npos) layer.erase(start, layer.find(' ', start + 1) - start);
  return layer;
}

}  // namespace hone::internal
