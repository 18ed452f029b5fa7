#include "kernels/engines/pointwise/cpu/simd/conversions.hpp"

#include <bit>
#include <type_traits>

#include "kernels/backends/cpu/simd/targets.hpp"
#include "kernels/engines/copy/cpu/simd/moves.hpp"

#undef HWY_TARGET_INCLUDE
#define HWY_TARGET_INCLUDE "kernels/engines/pointwise/cpu/simd/conversions.cpp"
#include <hwy/foreach_target.h>

#include "kernels/backends/cpu/simd/vector-inl.hpp"

HWY_BEFORE_NAMESPACE();
namespace hone::internal::cpu::HWY_NAMESPACE {
namespace {

using Dimension = StridedCopy::Dimension;
using Half = std::uint16_t;

// The compiler makes vectors of a loop whose length it knows.
template <typename From, typename To, typename Convert>
HWY_INLINE void convert_run(const From* __restrict from, To* __restrict to, Index count,
                            Convert convert) {
  constexpr Index kStep = 32;
  Index i = 0;
  for (; i + kStep <= count; i += kStep) {
    for (Index k = 0; k < kStep; ++k) to[i + k] = convert(from[i + k]);
  }
  for (; i < count; ++i) to[i] = convert(from[i]);
}

template <typename Element, bool kReal>
HWY_INLINE float number_of(Element element) {
  if constexpr (std::is_same_v<Element, float>) {
    return element;
  } else if constexpr (std::is_same_v<Element, Half>) {
    return from_half(element);
  } else {
    const auto whole = static_cast<std::int32_t>(std::clamp<Index>(element, INT32_MIN, INT32_MAX));
    return kReal ? static_cast<float>(whole) : std::bit_cast<float>(whole);
  }
}

template <typename Element, bool kReal>
void read_rows(const std::byte* bytes, Dimension columns, Dimension rows, float* to) {
  const auto* from = reinterpret_cast<const Element*>(bytes);
  const Index count = columns.size;
  if (std::is_same_v<Element, Half> && columns.source_stride == 1) {
    return moves_for(kIsa).widen({{count, 1, 1}, {rows.size, rows.source_stride, count}}, from, to);
  }
  for (Index row = 0; row < rows.size; ++row, from += rows.source_stride, to += count) {
    if (columns.source_stride == 0) {
      const Vector repeated = splat(number_of<Element, kReal>(*from));
      for (Index i = 0; i < count; i += kLanes) store(repeated, to + i);
    } else if (columns.source_stride != 1) {
      for (Index i = 0; i < count; ++i) {
        to[i] = number_of<Element, kReal>(from[i * columns.source_stride]);
      }
    } else if constexpr (std::is_same_v<Element, float>) {
      for (Index i = 0; i < count; i += kLanes) store(load_first(from + i, count - i), to + i);
    } else if constexpr (!std::is_same_v<Element, Half>) {
      convert_run(from, to, count,
                  [](Element element) HWY_ATTR { return number_of<Element, kReal>(element); });
    }
  }
}

template <typename Element>
constexpr std::array kIntegerReaders{read_rows<Element, false>, read_rows<Element, true>};

void read_numbers(DataType dtype, bool is_real, const std::byte* from, Dimension columns,
                  Dimension rows, float* to) {
  // In the order of DataType.
  constexpr std::array<std::array<decltype(&read_rows<float, true>), 2>, 7> kReaders{
      {{nullptr, read_rows<float, true>},
       {nullptr, read_rows<Half, true>},
       kIntegerReaders<std::uint8_t>,
       kIntegerReaders<std::int8_t>,
       {read_rows<float, true>, read_rows<std::int32_t, true>},
       kIntegerReaders<Index>,
       kIntegerReaders<std::uint8_t>}};
  kReaders[static_cast<int>(dtype)][is_real ? 1 : 0](from, columns, rows, to);
}

// As to_integer(), without a branch.
HWY_INLINE std::int32_t truncated(float value) {
  const auto bits = std::bit_cast<std::int32_t>(value);
  const std::int32_t magnitude = bits & INT32_MAX;
  const std::int32_t fits = magnitude < 0x4f000000 ? -1 : 0;
  const std::int32_t limit = magnitude > 0x7f800000 ? 0 : INT32_MAX ^ (bits >> 31);
  return static_cast<std::int32_t>(std::bit_cast<float>(bits & fits)) | (limit & ~fits);
}

template <typename Element>
void write_integers(bool is_real, const float* from, std::byte* bytes, Index count) {
  auto* const to = reinterpret_cast<Element*>(bytes);
  if (is_real) {
    return convert_run(from, to, count,
                       [](float value) HWY_ATTR { return static_cast<Element>(truncated(value)); });
  }
  convert_run(from, to, count, [](float bits) HWY_ATTR {
    return static_cast<Element>(std::bit_cast<std::int32_t>(bits));
  });
}

void write_numbers(DataType dtype, bool is_real, const float* from, std::byte* to, Index count) {
  if (is_float(dtype)) return moves_for(kIsa).from_floats(dtype, {{count, 1, 1}}, from, to);
  if (dtype == DataType::i32) return write_integers<std::int32_t>(is_real, from, to, count);
  if (dtype == DataType::i64) return write_integers<Index>(is_real, from, to, count);
  if (dtype != DataType::boolean) return write_integers<std::uint8_t>(is_real, from, to, count);
  const std::int32_t mask = is_real ? INT32_MAX : -1;
  convert_run(from, reinterpret_cast<std::uint8_t*>(to), count, [mask](float value) HWY_ATTR {
    return static_cast<std::uint8_t>((std::bit_cast<std::int32_t>(value) & mask) != 0);
  });
}

}  // namespace

Conversions conversions() { return {read_numbers, write_numbers}; }

}  // namespace hone::internal::cpu::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#if HWY_ONCE
namespace hone::internal::cpu {

Conversions conversions_for(Isa isa) { return HONE_FOR_ISA(isa, conversions)(); }

}  // namespace hone::internal::cpu
#endif
