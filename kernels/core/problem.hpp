// A problem is an operator with its attributes, layout and data type. One that exists is valid and
// within the limits.
#pragma once

#include <span>
#include <string>
#include <string_view>
#include <vector>

#include "kernels/core/activation.hpp"
#include "kernels/core/operator.hpp"

namespace hone::internal {

class Problem {
 public:
  static Result<Problem> make(const Operator& op, Attributes attributes, Layout layout,
                              DataType dtype);

  const Operator& op() const { return *op_; }
  const UserKernel* user() const { return user_.get(); }  // Null for one of hone's operators.
  bool is_for(Backend backend) const { return op_->backend.value_or(backend) == backend; }
  const Attributes& attributes() const { return attributes_; }
  const Activation& activation() const { return activation_; }

  // Those that the line names. Each operand has its own, which are mostly these. A problem with no
  // rank-4 input or output has no layout, and reads as NCHW.
  DataType dtype() const { return dtype_; }
  Layout layout() const { return layout_; }
  bool has_layout() const;

  bool is_quantised() const { return op_->takes_quantised && is_byte(dtype_); }
  bool allows_half_math() const {
    return attributes_.declares("math") && !attributes_.is_default("math");
  }
  bool is_dense() const;  // No operand lies within a wider tensor.

  // The inputs, then the constants, then the outputs.
  std::span<const Operand> operands() const { return signature_.operands; }
  std::span<const Operand> inputs() const { return with_role(Operand::Role::input); }
  std::span<const Operand> constants() const { return with_role(Operand::Role::constant); }
  std::span<const Operand> outputs() const { return with_role(Operand::Role::output); }
  std::span<const Operand> given() const { return {operands().begin(), outputs().begin()}; }
  const Operand& input(std::size_t i = 0) const { return signature_.operands[i]; }
  const Operand& output(std::size_t i = 0) const { return outputs()[i]; }

  // Of all the operands: the least that one run moves.
  Index bytes() const { return bytes_of(operands()); }
  static Index bytes_of(std::span<const Operand> operands);
  double flops() const { return signature_.flops; }

  // The canonical line. It omits defaults, so a new attribute changes no key.
  const std::string& key() const { return key_; }

 private:
  Problem(const Operator& op, Attributes attributes, Signature signature, Layout layout,
          DataType dtype);

  std::span<const Operand> with_role(Operand::Role role) const;

  const Operator* op_;
  std::shared_ptr<const UserKernel> user_;
  Attributes attributes_;
  Activation activation_;
  Signature signature_;
  Layout layout_;
  DataType dtype_;
  std::string key_;
};

// A key less its layout, which is the same for a layer in either one.
std::string layer_of(std::string_view key);

}  // namespace hone::internal
