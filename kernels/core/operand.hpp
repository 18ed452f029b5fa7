// One tensor of a problem, with its own role, data type and layout.
#pragma once

#include <optional>
#include <string_view>
#include <utility>

#include "kernels/core/tensor.hpp"

namespace hone::internal {

// Values that are even from minus this to this have a variance of one.
inline constexpr double kUnitVariance = 1.7320508075688772;

struct Operand {
  enum class Role {
    input,     // Given to each run, on the device.
    constant,  // Given once, in host memory, when the problem is prepared.
    output,
  };

  struct Range {
    double low = 0;
    double high = 0;
  };

  Role role = Role::input;
  std::string_view name;
  Shape shape;
  DataType dtype = DataType::f32;
  Layout layout = Layout::nchw;  // Other ranks than 4, and constants, are row-major.
  bool is_optional = false;      // A constant that is zeros unless it is given.

  // What verifying draws its values from, where those of unit variance won't do.
  std::optional<Range> typical;

  // In NHWC, an input or an output may be some channels of a wider tensor, whose other channels a
  // kernel leaves alone. These are that tensor's, or zero if there is none.
  Index within = 0;

  Index elements() const { return element_count(shape); }
  Index bytes() const { return elements() * element_bytes(dtype); }
  Shape strides() const {
    return strides_of(within > 0 ? Shape{shape[0], within, shape[2], shape[3]} : shape, layout);
  }

  // In bytes, from its first element to the end of its last.
  Index extent() const {
    if (within == 0) return bytes();
    return ((elements() / shape[1] - 1) * within + shape[1]) * element_bytes(dtype);
  }
};

// The layout and the data type that a problem's line names. A shape rule makes its operands from
// it, and then changes those that differ.
struct Storage {
  Layout layout = Layout::nchw;
  DataType dtype = DataType::f32;

  Operand input(Shape shape) const { return make(Operand::Role::input, "input", std::move(shape)); }
  Operand output(Shape shape) const {
    return make(Operand::Role::output, "output", std::move(shape));
  }
  Operand constant(std::string_view name, Shape shape) const {
    return {Operand::Role::constant, name, std::move(shape), dtype};
  }

 private:
  Operand make(Operand::Role role, std::string_view name, Shape shape) const {
    const Layout own = shape.size() == 4 ? layout : Layout::nchw;
    return {role, name, std::move(shape), dtype, own};
  }
};

}  // namespace hone::internal
