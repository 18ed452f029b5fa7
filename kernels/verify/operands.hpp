// The values that a problem is checked on.
#pragma once

#include <array>
#include <cstdint>
#include <vector>

#include "kernels/core/host_tensor.hpp"
#include "kernels/core/problem.hpp"

namespace hone::internal {

// One for each of Problem::given(), in logical order. An optional one may be empty.
using Operands = std::vector<Bytes>;

// Rounding errors cancel in a sum of centered values. They pile up in one of real activations,
// which a relu leaves non-negative and a flat picture makes all alike.
enum class Inputs { centered, non_negative, constant };

// Those that are worth checking a problem on.
std::span<const Inputs> inputs_for(const Problem& problem);
std::string_view to_string(Inputs inputs);

// For arithmetic, centered values have unit variance, or lie where an expression is defined. With
// the other inputs, constants are non-negative. For data movement, any bits. An operand's own
// typical range comes before either.
Operands random_operands(const Problem& problem, std::uint64_t seed,
                         Inputs inputs = Inputs::centered);

// Every element +1 or -1. With no activation, an error of 0.25 then exposes one dropped term.
Operands sign_operands(const Problem& problem, std::uint64_t seed);

// For a quantised problem: every byte and zero point is at one end of its range, which would
// saturate a sum of 16 bits.
Operands extreme_operands(const Problem& problem, std::uint64_t seed);

// As encode() and decode(), but exact for every i32, and any i64 that a double holds.
Bytes encode_exactly(std::span<const double> values, DataType dtype);
std::vector<double> decode_exactly(std::span<const std::byte> bytes, DataType dtype);

}  // namespace hone::internal
