#include "kernels/core/host_tensor.hpp"

#include <algorithm>
#include <array>
#include <bit>
#include <cstring>

namespace hone::internal {
namespace {

template <typename Element, typename Convert>
Bytes encode_as(std::span<const float> values, Convert convert) {
  Bytes bytes(values.size() * sizeof(Element));
  for (std::size_t i = 0; i < values.size(); ++i) {
    const auto element = static_cast<Element>(convert(values[i]));
    std::memcpy(&bytes[i * sizeof(Element)], &element, sizeof(Element));
  }
  return bytes;
}

template <typename Element, typename Convert>
std::vector<float> decode_as(std::span<const std::byte> bytes, Convert convert) {
  std::vector<float> values(bytes.size() / sizeof(Element));
  for (std::size_t i = 0; i < values.size(); ++i) {
    Element element{};
    std::memcpy(&element, &bytes[i * sizeof(Element)], sizeof(Element));
    values[i] = static_cast<float>(convert(element));
  }
  return values;
}

std::vector<float> copied_floats(std::span<const std::byte> bytes) {
  std::vector<float> values(bytes.size() / sizeof(float));
  std::ranges::copy(bytes, std::as_writable_bytes(std::span(values)).begin());
  return values;
}

template <std::size_t kBytes>
void transpose_each(const Bytes& from, Bytes& to, Index rows, Index columns) {
  constexpr Index kBand = 32;  // Rows at a time, so that their cache lines are used up.
  for (Index image = 0; image < std::ssize(from) / Index{kBytes}; image += rows * columns) {
    for (Index band = 0; band < rows; band += kBand) {
      for (Index column = 0; column < columns; ++column) {
        for (Index row = band; row < std::min(band + kBand, rows); ++row) {
          std::memcpy(&to[(image + column * rows + row) * kBytes],
                      &from[(image + row * columns + column) * kBytes], kBytes);
        }
      }
    }
  }
}

Bytes reorder(Bytes from, const Shape& shape, Layout layout, bool to_stored) {
  if (shape.size() != 4 || layout == Layout::nchw) return from;
  const Index pixels = shape[2] * shape[3];
  const Index size = std::ssize(from) / element_count(shape);
  Bytes to(from.size());
  const auto transpose = std::array{transpose_each<1>, transpose_each<2>, transpose_each<4>,
                                    transpose_each<8>}[std::countr_zero<std::uint64_t>(size)];
  transpose(from, to, to_stored ? shape[1] : pixels, to_stored ? pixels : shape[1]);
  return to;
}

}  // namespace

Bytes encode(std::span<const float> values, DataType dtype) {
  const auto whole = [](float value) { return static_cast<std::int32_t>(value); };
  switch (dtype) {
    case DataType::f32:
      return encode_as<float>(values, std::identity{});
    case DataType::f16:
      return encode_as<std::uint16_t>(values, to_half);
    case DataType::i32:
      return encode_as<std::int32_t>(values, whole);
    case DataType::i64:
      return encode_as<std::int64_t>(values, whole);
    case DataType::boolean:
      return encode_as<std::uint8_t>(values, [](float value) { return value != 0; });
    default:
      return encode_as<std::uint8_t>(values, whole);
  }
}

std::vector<float> decode(std::span<const std::byte> bytes, DataType dtype) {
  switch (dtype) {
    case DataType::f32:
      return copied_floats(bytes);
    case DataType::f16:
      return decode_as<std::uint16_t>(bytes, from_half);
    case DataType::i32:
      return decode_as<std::int32_t>(bytes, std::identity{});
    case DataType::i64:
      return decode_as<std::int64_t>(bytes, std::identity{});
    case DataType::i8:
      return decode_as<std::int8_t>(bytes, std::identity{});
    default:
      return decode_as<std::uint8_t>(bytes, std::identity{});
  }
}

Bytes to_layout(Bytes logical, const Shape& shape, Layout layout) {
  return reorder(std::move(logical), shape, layout, true);
}

Bytes from_layout(Bytes stored, const Shape& shape, Layout layout) {
  return reorder(std::move(stored), shape, layout, false);
}

}  // namespace hone::internal
