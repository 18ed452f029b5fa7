#include "kernels/core/operator.hpp"

#include <cstring>

#include "kernels/core/host_tensor.hpp"

namespace hone::internal {

Status require_image(const Shape& input) {
  if (input.size() == 4) return {};
  return bad_input("input {} has rank {}, but must be NxCxHxW, such as 1x64x56x56",
                   to_string(input), input.size());
}

Status require_each_axis(const Attributes& attributes, std::string_view name) {
  const std::size_t rank = attributes.list("input").size();
  if (attributes.list(name).size() == rank) return {};
  return bad_input("{} is {}, but needs one number for each of the input's {} axes", name,
                   attributes.text(name), rank);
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

void gather_elements(const Gather& gather, HostInputs inputs, Index first, Index size,
                     std::span<std::byte> elements) {
  for (Index i = 0; i * size < std::ssize(elements); ++i) {
    const auto [input, index] = gather(inputs, first + i);
    const void* from = &index;
    if (input != Origin::kFill) from = &inputs[input][index * size];
    std::memcpy(&elements[i * size], from, size);
  }
}

std::uint32_t bits_of(float value, DataType dtype) {
  std::uint32_t bits = 0;
  std::memcpy(&bits, encode({&value, 1}, dtype).data(), element_bytes(dtype));
  return bits;
}

}  // namespace hone::internal
