// A quantised problem is a product, an add or a pool whose dtype is u8 or i8. Such a byte q stands
// for the real number (q - zero point) * scale. The problem means what its float form does to those
// numbers, and the result is rounded to nearest even and clamped into a byte again.
//
// Scales and zero points are constants, and no part of the key, so a model that is calibrated anew
// keeps its choices.
#pragma once

#include <functional>
#include <optional>
#include <vector>

#include "kernels/core/problem.hpp"

namespace hone::internal {

// So many products of two bytes, each less its zero point, fit 32 bits.
inline constexpr Index kMostIntegerTerms = 32'768;

// A table has an entry for each byte, from the lowest.
inline constexpr Index kTableEntries = 256;

constexpr int lowest_byte(DataType dtype) { return dtype == DataType::i8 ? -128 : 0; }

// Kernels take both types as unsigned: an i8 with its top bit flipped is a u8 that is 128 more.
constexpr std::uint8_t flip_to_unsigned(DataType dtype) { return dtype == DataType::i8 ? 0x80 : 0; }

// `attributes`, followed by `to`, and for a product `asymmetric`, `dynamic`, `table`, `add` and
// `add_act`.
std::vector<Attribute> with_quantisation(std::vector<Attribute> attributes);
std::vector<Attribute> with_product_quantisation(std::vector<Attribute> attributes);

// The output's type, from `to`, which it respells.
DataType settle_output_type(Attributes& attributes, DataType dtype);

// Checks those attributes, and for a dtype of bytes turns the float form's operands into these:
//
//   inputs      those of the float form; the zero point, with dynamic=1; the residual, with add=1
//   constants   weights (i8), bias (f32)          of a product
//               scales                            of each output channel's sums, or of each input
//               zero_points                       of each input, unless dynamic=1
//               weight_zero_points                of each output channel, with asymmetric=1
//               output_scale, output_zero_point   where `to` is a byte
//               table                             with table=1, which the bytes then go through
//               the four of an add                with add=1, which then adds the residual to them
//
// With to=i32 a product gives its sums as they are, and has no scales and ignores its bias. A max
// pool compares bytes, and has no constants.
Status settle_quantisation(Attributes& attributes, DataType dtype, std::vector<Operand>& operands);

// From a real number in units of the output to an unsigned byte:
// clamp(round(steps), low, high) + zero_point. The bounds hold the activation too.
struct Rounding {
  float low = 0;
  float high = 0;
  int zero_point = 0;

  int operator()(double steps) const;
};

// Of two unsigned bytes, in units of the output: x * factors[0] + (y * factors[1] + offset).
struct ByteSum {
  float factors[2] = {};
  float offset = 0;
  Rounding rounding;
};

// The constants of a quantised problem as kernels take them, with every byte but the weights'
// unsigned. Those that it lacks are empty.
struct Quantisation {
  // `constant` gives one of Problem::constants().
  static Quantisation of(const Problem& problem,
                         const std::function<std::vector<float>(std::size_t)>& constant);

  // In units of the output, for each channel of a product. A pool has one factor.
  std::vector<float> factors;
  std::vector<float> offsets;

  std::optional<int> zero_point;  // Of the input.
  std::vector<int> weight_zero_points;
  Rounding rounding;
  std::vector<std::uint8_t> table;
  std::optional<ByteSum> sum;  // All of an add, or the end of a product.

  int weight_zero_point(Index channel) const {
    return weight_zero_points.empty() ? 0 : weight_zero_points[channel];
  }
};

}  // namespace hone::internal
