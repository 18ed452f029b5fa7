#include "kernels/geometry/blocks.hpp"

namespace hone::internal {

Result<Shape> Blocks::deepen(const Shape& wide, Index block, std::string_view word) {
  HONE_TRY(require_image(wide));
  for (const int axis : {2, 3}) {
    if (wide[axis] % block == 0) continue;
    return bad_input("{} {} is not a multiple of {} {}", axis == 2 ? "height" : "width", wide[axis],
                     word, block);
  }
  return Shape{wide[0], wide[1] * block * block, wide[2] / block, wide[3] / block};
}

Index Blocks::wide_index(Index deep_index) const {
  const Coordinates at = coordinates_of(deep_index, deep);
  const Index channel = channel_major ? at[1] / (block * block) : at[1] % wide[1];
  const Index place = channel_major ? at[1] % (block * block) : at[1] / wide[1];
  return index_of({at[0], channel, at[2] * block + place / block, at[3] * block + place % block},
                  wide);
}

StridedCopy Blocks::wide_to_deep(Layout layout) const {
  const Shape from = strides_of(wide, layout);
  const Shape to = strides_of(deep, layout);
  const Index channel_step = to[1] * (channel_major ? block * block : 1);
  const Index place_step = to[1] * (channel_major ? 1 : wide[1]);
  return StridedCopy::over({deep[0], wide[1], deep[2], block, deep[3], block},
                           {from[0], from[1], from[2] * block, from[2], from[3] * block, from[3]},
                           {to[0], channel_step, to[2], place_step * block, to[3], place_step});
}

std::vector<Attribute> block_attributes() {
  return {{"input", Attribute::Kind::list},
          {"block"},
          {"mode", Attribute::Kind::word, "dcr", 0, {"dcr", "crd"}}};
}

}  // namespace hone::internal
