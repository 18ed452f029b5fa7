// What the CPU's quantised products share: the instruction, the zero point and the epilogue.
#pragma once

#include <optional>

#include "kernels/backends/cpu/schedule.hpp"
#include "kernels/engines/pointwise/cpu/simd/interpreter.hpp"
#include "kernels/engines/product/cpu/simd/integer_dots.hpp"
#include "kernels/geometry/convolution.hpp"

namespace hone::internal::cpu {

// Those that the device has, up to `most`, with the fastest last.
std::vector<Dot> dots_of(const CpuDevice& device, Dot most);
void add_dot_axis(Space& space, const std::vector<Dot>& dots, Dot preferred);
Dot dot_of(const Config& config);

// Writes a weight as the instruction takes it: less its zero point, where it has the bits for that.
inline void pack_weight(std::byte weight, int zero_point, Index element, std::uint8_t* to) {
  const int value = static_cast<std::int8_t>(weight) - (element == 2 ? zero_point : 0);
  to[0] = static_cast<std::uint8_t>(value);
  if (element == 2) to[1] = static_cast<std::uint8_t>(value >> 8);
}

// Of step `k` of one of a panel's columns, in elements.
constexpr Index place_in_panel(Dot dot, const DotShape& shape, Index k, Index column,
                               Index columns) {
  const Index group = (k & -shape.group) * columns;
  if (dot != Dot::pairs) return group + column * shape.group + (k & (shape.group - 1));
  const Index turn = (column ^ (k / 2)) & 3;
  return group + 4 * (turn * columns + (column & -4)) + (k & 9) + 2 * (column & 3);
}

// Whether the instruction adds the weight of step `k` to the sum, beside its product.
constexpr bool adds_weight(Dot dot, Index k) { return dot == Dot::pairs && (k & 8) == 0; }

class IntegerLayer {
 public:
  IntegerLayer(const Problem& problem, const Quantisation& q, const CpuDevice& device, Dot dot);

  const IntegerKernels& kernels() const { return kernels_; }
  const ByteEpilogue& epilogue() const { return epilogue_; }
  Index output_element() const { return is_byte(epilogue_.to) ? 1 : 4; }

  // What makes a stored input into what the instruction takes.
  std::uint8_t flip() const { return flip_; }

  // The input's zero point as it is stored, and any stored byte as the instruction takes it.
  std::uint8_t padding(const Arguments& arguments) const;
  std::optional<std::uint8_t> fixed_padding() const { return padding_; }
  int taken(std::uint8_t stored) const { return (stored ^ stored_flip_) - (is_signed_ ? 128 : 0); }

  // Takes rows of sums to pixels of the output that are `step` apart. `sums` needs nothing of the
  // output, the factors or the input's zero point.
  struct Pixels {
    Index first;
    Index step;
    Index channel;
  };
  void finish(Finishing sums, const Arguments& arguments, Pixels pixels) const;

  // Applies the activation of an output of floats.
  void activate(std::uint8_t* output, Index step, Index rows, Index count) const;

 private:
  IntegerKernels kernels_;
  ByteEpilogue epilogue_;
  Interpreter interpreter_;
  bool is_signed_;
  std::uint8_t stored_flip_;
  std::uint8_t flip_;
  std::optional<std::uint8_t> padding_;  // Unless it is an input.
  Activation activation_;
  std::vector<float> factors_;
  std::vector<float> offsets_;
  Index output_pitch_;
  Index residual_pitch_;
};

}  // namespace hone::internal::cpu
