// ONNX's element types, and exact values of them on the host.
#pragma once

#include <limits>
#include <optional>
#include <span>
#include <string>
#include <vector>

#include "kernels/core/host_tensor.hpp"

namespace hone::internal::importer {

// By ONNX's numbers. A file may hold others.
enum class Type : int {
  sequence = -1,
  unknown = 0,
  f32,
  u8,
  i8,
  u16,
  i16,
  i32,
  i64,
  string,
  boolean,
  f16,
  f64,
  u32,
  u64,
};

std::string name_of(Type type);
constexpr bool is_real(Type type) {
  return type == Type::f32 || type == Type::f16 || type == Type::f64;
}

// Zero unless the type's values are Numbers.
Index stored_bytes(Type type);

// What a port of the type is, and what the steps between the ports compute it in.
std::optional<DataType> port_dtype(Type type);
std::optional<DataType> inner_dtype(Type type);

// It holds any int64 and any double exactly.
using Number = long double;
using Numbers = std::vector<Number>;
static_assert(std::numeric_limits<Number>::digits >= 64);

Index to_index(Number number);  // Truncates and saturates.
Number rounded_to(Type type, Number number);

Numbers decode_numbers(std::span<const std::byte> bytes, Type type);
Bytes encode_numbers(std::span<const Number> numbers, DataType dtype);  // Saturates to i32.

}  // namespace hone::internal::importer
