#include "kernels/core/tensor.hpp"

#include <array>
#include <bit>
#include <cmath>
#include <limits>

#include "kernels/core/text.hpp"

namespace hone::internal {
namespace {

constexpr std::array<std::string_view, 3> kBackends{"cpu", "opencl", "gles"};
constexpr std::array<std::string_view, 2> kLayouts{"nchw", "nhwc"};
constexpr std::array<std::string_view, 7> kDataTypes{"f32", "f16", "u8",  "i8",
                                                     "i32", "i64", "bool"};

template <typename Enum, std::size_t kCount>
Result<Enum> parse_name(std::string_view what, const std::array<std::string_view, kCount>& names,
                        std::string_view text) {
  for (std::size_t i = 0; i < kCount; ++i) {
    if (names[i] == text) return static_cast<Enum>(i);
  }
  return bad_input("{} {} is not one of {}", what, quote(text),
                   join({names.begin(), names.end()}, ", "));
}

}  // namespace

Index element_count(const Shape& shape) {
  Index count = 1;
  for (const Index size : shape) {
    if (__builtin_mul_overflow(count, size, &count)) return std::numeric_limits<Index>::max();
  }
  return count;
}

Shape strides_of(const Shape& shape, Layout layout) {
  if (shape.size() == 4 && layout == Layout::nhwc) {
    return {shape[2] * shape[3] * shape[1], 1, shape[3] * shape[1], shape[1]};
  }
  Shape strides(shape.size(), 1);
  for (std::size_t i = shape.size(); i > 1; --i) strides[i - 2] = strides[i - 1] * shape[i - 1];
  return strides;
}

Index element_bytes(DataType dtype) {
  return std::array<Index, kDataTypes.size()>{4, 2, 1, 1, 4, 8, 1}[static_cast<int>(dtype)];
}

std::string to_string(const Shape& shape) {
  std::string text;
  for (const Index size : shape) text += (text.empty() ? "" : "x") + std::to_string(size);
  return text;
}

std::string_view to_string(Backend backend) { return kBackends[static_cast<int>(backend)]; }
std::string_view to_string(Layout layout) { return kLayouts[static_cast<int>(layout)]; }
std::string_view to_string(DataType dtype) { return kDataTypes[static_cast<int>(dtype)]; }

Result<Backend> parse_backend(std::string_view text) {
  return parse_name<Backend>("backend", kBackends, text);
}
Result<Layout> parse_layout(std::string_view text) {
  return parse_name<Layout>("layout", kLayouts, text);
}
Result<DataType> parse_dtype(std::string_view text) {
  return parse_name<DataType>("dtype", kDataTypes, text);
}

// GCC 12 has no _Float16 in C++ on Arm, and Highway converts whole vectors alone.
std::uint16_t to_half(float value) {
  const auto sign = static_cast<std::uint16_t>(std::signbit(value) ? 0x8000 : 0);
  const float magnitude = std::fabs(value);
  if (std::isnan(value)) return sign | 0x7e00;
  if (magnitude >= 65520.0F) return sign | 0x7c00;
  if (magnitude < 0x1p-14F)
    return sign | static_cast<std::uint16_t>(std::rint(magnitude * 0x1p24F));
  const std::uint32_t bits = std::bit_cast<std::uint32_t>(magnitude) - ((127 - 15) << 23);
  return sign | static_cast<std::uint16_t>((bits + 0xfff + ((bits >> 13) & 1)) >> 13);
}

float from_half(std::uint16_t bits) {
  const std::uint32_t rest = bits & 0x7fffU;
  float magnitude = static_cast<float>(rest) * 0x1p-24F;
  if (rest >= 0x7c00) {
    magnitude = std::bit_cast<float>(0x7f800000U | (rest << 13));
  } else if (rest >= 0x400) {
    magnitude = std::bit_cast<float>((rest << 13) + ((127 - 15) << 23));
  }
  return (bits & 0x8000) != 0 ? -magnitude : magnitude;
}

}  // namespace hone::internal
