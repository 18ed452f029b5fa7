#include "kernels/engines/product/cpu/simd/integer_winograd.hpp"

#include "kernels/backends/cpu/simd/targets.hpp"

#undef HWY_TARGET_INCLUDE
#define HWY_TARGET_INCLUDE "kernels/engines/product/cpu/simd/integer_winograd.cpp"
#include <hwy/foreach_target.h>

#include "kernels/backends/cpu/simd/vector-inl.hpp"

HWY_BEFORE_NAMESPACE();
namespace hone::internal::cpu::HWY_NAMESPACE {

void transform_integer_input(const IntegerTransform& given) {
  const IntegerTransform t = given;
  const hn::ScalableTag<std::int16_t> tag;
  using Lanes = hn::Vec<decltype(tag)>;
  const auto transform = [](Lanes& a, Lanes& b, Lanes& c, Lanes& d) HWY_ATTR {
    a = a - c;
    d = b - d;
    const Lanes sum = b + c;
    c = c - b;
    b = sum;
  };
  for (Index tile = 0; tile < t.tiles; ++tile) {
    for (Index i = 0; i < t.pixel_step; i += sizeof(Lanes)) {
      Lanes values[4][4];
      HONE_UNROLL
      for (int y = 0; y < 4; ++y) {
        HONE_UNROLL
        for (int x = 0; x < 4; ++x) {
          const std::uint8_t* const from =
              t.from + y * t.row_step + (2 * tile + x) * t.pixel_step + i;
          values[y][x] = hn::LoadU(tag, reinterpret_cast<const std::int16_t*>(from));
        }
        transform(values[y][0], values[y][1], values[y][2], values[y][3]);
      }
      HONE_UNROLL
      for (int x = 0; x < 4; ++x) {
        transform(values[0][x], values[1][x], values[2][x], values[3][x]);
        HONE_UNROLL
        for (int y = 0; y < 4; ++y) {
          std::uint8_t* const to = t.to + (4 * y + x) * t.point_step + tile * t.tile_step + i;
          hn::StoreU(values[y][x], tag, reinterpret_cast<std::int16_t*>(to));
        }
      }
    }
  }
}

void transform_integer_output(const IntegerTransform& given) {
  const IntegerTransform t = given;
  const hn::ScalableTag<std::int32_t> tag;
  using Lanes = hn::Vec<decltype(tag)>;
  for (Index tile = 0; tile < t.tiles; ++tile) {
    for (Index i = 0; i < t.pixel_step; i += sizeof(Lanes)) {
      Lanes columns[2][4];
      HONE_UNROLL
      for (int y = 0; y < 4; ++y) {
        const auto at = [&](int x) HWY_ATTR {
          const std::uint8_t* const from =
              t.from + (4 * y + x) * t.point_step + tile * t.tile_step + i;
          return hn::LoadU(tag, reinterpret_cast<const std::int32_t*>(from));
        };
        columns[0][y] = at(0) + at(1) + at(2);
        columns[1][y] = at(1) - at(2) - at(3);
      }
      HONE_UNROLL
      for (int x = 0; x < 2; ++x) {
        const auto& [a, b, c, d] = columns[x];
        std::uint8_t* const to = t.to + (2 * tile + x) * t.pixel_step + i;
        hn::StoreU(hn::ShiftRight<2>(a + b + c), tag, reinterpret_cast<std::int32_t*>(to));
        hn::StoreU(hn::ShiftRight<2>(b - c - d), tag,
                   reinterpret_cast<std::int32_t*>(to + t.row_step));
      }
    }
  }
}

}  // namespace hone::internal::cpu::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#if HWY_ONCE
namespace hone::internal::cpu {

IntegerTransforms integer_transforms_for(Isa isa) {
  return {HONE_FOR_ISA(isa, transform_integer_input), HONE_FOR_ISA(isa, transform_integer_output)};
}

}  // namespace hone::internal::cpu
#endif
