// NumPy's .npy files: format versions 1 to 3, C or Fortran order, either byte order.
#pragma once

#include <string>

#include "kernels/core/host_tensor.hpp"

namespace hone::internal {

// A file whose shape need not be known in advance.
struct NpyFile {
  static Result<NpyFile> read(const std::string& path);

  // Row-major. Another data type is refused, not converted. `taker` is for that message, and is
  // empty for a problem, whose line can name another.
  Result<Bytes> elements(DataType dtype, const std::string& taker = "") const;

  std::string path;
  std::string type;  // Without its byte order.
  bool is_big_endian = false;
  bool is_fortran = false;
  Shape shape;
  std::string data;
};

// The elements, row-major. An array of another shape or data type is refused, not converted.
Result<Bytes> read_npy(const std::string& path, const Shape& shape, DataType dtype);

std::string npy_bytes(const Shape& shape, DataType dtype, std::span<const std::byte> elements);
Status write_npy(const std::string& path, const Shape& shape, DataType dtype,
                 std::span<const std::byte> elements);

}  // namespace hone::internal
