#include "kernels/onnx/numbers.hpp"

#include <algorithm>
#include <array>
#include <bit>
#include <cmath>
#include <cstring>
#include <utility>

namespace hone::internal::importer {
namespace {

static_assert(std::endian::native == std::endian::little, "as ONNX's data is");

struct TypeFacts {
  std::string_view name;
  Index bytes = 0;
  std::optional<DataType> port;
  std::optional<DataType> inner;
};

TypeFacts facts_of(Type type) {
  using enum DataType;
  static constexpr std::array<TypeFacts, 17> kFacts{{{"of an unknown type"},
                                                     {"f32", 4, f32, f32},
                                                     {"u8", 1, u8, u8},
                                                     {"i8", 1, i8, i8},
                                                     {"uint16", 2, {}, i32},
                                                     {"int16", 2, {}, i32},
                                                     {"i32", 4, i32, i32},
                                                     {"int64", 8, i64, i32},
                                                     {"strings"},
                                                     {"bool", 1, boolean, boolean},
                                                     {"f16", 2, f16, f16},
                                                     {"float64", 8, {}, f32},
                                                     {"uint32", 4},
                                                     {"uint64", 8},
                                                     {"complex64"},
                                                     {"complex128"},
                                                     {"bfloat16"}}};
  const auto number = static_cast<std::size_t>(type);
  return number < kFacts.size() ? kFacts[number] : TypeFacts{};
}

// The integer of the type that has these low bits.
Number integer_of(Type type, std::uint64_t bits) {
  const Index spare = (64 - 8 * stored_bytes(type)) & 63;
  const bool is_signed =
      type == Type::i8 || type == Type::i16 || type == Type::i32 || type == Type::i64;
  if (is_signed) return static_cast<Index>(bits << spare) >> spare;
  return bits << spare >> spare;
}

}  // namespace

std::string name_of(Type type) {
  if (type == Type::sequence) return "sequences";
  const std::string_view name = facts_of(type).name;
  return name.empty() ? fmt::format("of ONNX's type {}", static_cast<int>(type))
                      : std::string(name);
}

Index stored_bytes(Type type) { return facts_of(type).bytes; }
std::optional<DataType> port_dtype(Type type) { return facts_of(type).port; }
std::optional<DataType> inner_dtype(Type type) { return facts_of(type).inner; }

Index to_index(Number number) {
  using Limits = std::numeric_limits<Index>;
  if (std::isnan(number)) return 0;
  return static_cast<Index>(std::clamp<Number>(number, Limits::min(), Limits::max()));
}

Number rounded_to(Type type, Number number) {
  if (type == Type::f32) return static_cast<float>(number);
  if (type == Type::f16) return from_half(to_half(static_cast<float>(number)));
  if (type == Type::f64) return static_cast<double>(number);
  if (type == Type::boolean) return number != 0;
  return stored_bytes(type) > 0 ? integer_of(type, to_index(number)) : number;
}

Numbers decode_numbers(std::span<const std::byte> bytes, Type type) {
  const Index size = stored_bytes(type);
  if (size == 0) return {};  // The type has no numbers.
  Numbers numbers(bytes.size() / size);
  for (const std::byte* from = bytes.data(); Number & number : numbers) {
    std::uint64_t bits = 0;
    std::memcpy(&bits, std::exchange(from, from + size), size);
    if (type == Type::f32) {
      number = std::bit_cast<float>(static_cast<std::uint32_t>(bits));
    } else if (type == Type::f16) {
      number = from_half(bits);
    } else if (type == Type::f64) {
      number = std::bit_cast<double>(bits);
    } else {
      number = type == Type::boolean ? bits != 0 : integer_of(type, bits);
    }
  }
  return numbers;
}

Bytes encode_numbers(std::span<const Number> numbers, DataType dtype) {
  if (is_float(dtype)) return encode(std::vector<float>(numbers.begin(), numbers.end()), dtype);
  const Index size = element_bytes(dtype);
  Bytes bytes(numbers.size() * size);
  for (std::byte* to = bytes.data(); const Number number : numbers) {
    Index whole = to_index(number);
    if (dtype == DataType::i32) whole = std::clamp(whole, -kMaxElements - 1, kMaxElements);
    std::memcpy(std::exchange(to, to + size), &whole, size);
  }
  return bytes;
}

}  // namespace hone::internal::importer
