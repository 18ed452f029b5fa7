// Tensors in host memory, as bytes, and the ways between logical order and a layout.
#pragma once

#include <cstddef>
#include <span>
#include <vector>

#include "kernels/core/tensor.hpp"

namespace hone::internal {

using Bytes = std::vector<std::byte>;

// Values are rounded to the data type.
Bytes encode(std::span<const float> values, DataType dtype);
std::vector<float> decode(std::span<const std::byte> bytes, DataType dtype);

// From row-major logical order to the order in memory under `layout`, and back.
Bytes to_layout(Bytes logical, const Shape& shape, Layout layout);
Bytes from_layout(Bytes stored, const Shape& shape, Layout layout);

}  // namespace hone::internal
