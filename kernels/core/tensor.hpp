// Shapes, layouts and data types, and the arithmetic on them.
#pragma once

#include <cstddef>
#include <cstdint>
#include <string>
#include <string_view>

#include "hone/types.hpp"
#include "kernels/core/error.hpp"

namespace hone::internal {

// The type of every size, offset and count.
using Index = std::int64_t;

inline constexpr int kMaxRank = 6;
inline constexpr Index kMaxElements = (Index{1} << 31) - 1;

constexpr Index divide_up(Index value, Index divisor) { return (value + divisor - 1) / divisor; }
constexpr Index round_up(Index value, Index step) { return divide_up(value, step) * step; }

struct Size2 {
  Index height = 1;
  Index width = 1;
  Index area() const { return height * width; }
  bool operator==(const Size2&) const = default;
};

struct Padding {
  Index top = 0;
  Index left = 0;
  Index bottom = 0;
  Index right = 0;
  bool operator==(const Padding&) const = default;
};

// Saturates at the largest Index, so that it can be asked of a shape that is not yet checked.
Index element_count(const Shape& shape);

// The step in elements along each logical dimension of a dense tensor.
Shape strides_of(const Shape& shape, Layout layout = Layout::nchw);

Index element_bytes(DataType dtype);
constexpr bool is_float(DataType dtype) { return dtype == DataType::f32 || dtype == DataType::f16; }
constexpr bool is_byte(DataType dtype) { return dtype == DataType::u8 || dtype == DataType::i8; }

std::string to_string(const Shape& shape);  // "1x64x56x56"
std::string_view to_string(Backend backend);
std::string_view to_string(Layout layout);
std::string_view to_string(DataType dtype);
Result<Backend> parse_backend(std::string_view text);
Result<Layout> parse_layout(std::string_view text);
Result<DataType> parse_dtype(std::string_view text);

// IEEE binary16, rounding to nearest even.
std::uint16_t to_half(float value);
float from_half(std::uint16_t bits);

}  // namespace hone::internal
