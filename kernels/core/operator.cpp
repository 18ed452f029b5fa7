#include "kernels/core/operator.hpp"

namespace hone::internal {

Status require_image(const Shape& input) {
  if (input.size() == 4) return {};
  return bad_input("input {} has rank {}, but must be NxCxHxW, such as 1x64x56x56",
                   to_string(input), input.size());
}

Result<Index> resolve_axis(Attributes& attributes, Index rank, Index highest) {
  const Index given = attributes.integer("axis");
  if (given < -rank || given > highest) {
    return bad_input("axis {} is outside {} to {}, for an input of rank {}", given, -rank, highest,
                     rank);
  }
  const Index axis = given < 0 ? given + rank : given;
  attributes.set("axis", axis);
  return axis;
}

Coordinates coordinates_of(Index index, const Shape& shape) {
  Coordinates coordinates{};
  for (std::size_t i = shape.size(); i-- > 0;) {
    coordinates[i] = index % shape[i];
    index /= shape[i];
  }
  return coordinates;
}

Index index_of(const Coordinates& coordinates, const Shape& shape) {
  Index index = 0;
  for (std::size_t i = 0; i < shape.size(); ++i) index = index * shape[i] + coordinates[i];
  return index;
}

}  // namespace hone::internal
