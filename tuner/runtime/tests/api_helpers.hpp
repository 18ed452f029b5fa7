// Floats in and out of the public API's buffers.
#pragma once

#include "hone/hone.hpp"
#include "results/tests/scratch.hpp"

namespace hone {

using internal::must;
using internal::require_ok;
using Floats = std::vector<float>;

inline std::span<const std::byte> bytes_of(const Floats& values) {
  return std::as_bytes(std::span(values));
}

inline Buffer buffer_of(Device& device, const Floats& values) {
  Buffer buffer = must(device.allocate(values.size() * sizeof(float)));
  require_ok(buffer.write(bytes_of(values)));
  return buffer;
}

// The first `count`, or all.
inline Floats floats_in(const Buffer& buffer, std::size_t count = 0) {
  Floats values(count > 0 ? count : buffer.bytes() / sizeof(float));
  require_ok(buffer.read(std::as_writable_bytes(std::span(values))));
  return values;
}

}  // namespace hone
