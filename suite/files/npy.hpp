// NumPy's .npy files: format versions 1 to 3, C or Fortran order, either byte order.
#pragma once

#include <string>

#include "kernels/core/host_tensor.hpp"

namespace hone::internal {

// The elements, row-major. An array of another shape or data type is refused, not converted.
Result<Bytes> read_npy(const std::string& path, const Shape& shape, DataType dtype);

Status write_npy(const std::string& path, const Shape& shape, DataType dtype,
                 std::span<const std::byte> elements);

}  // namespace hone::internal
