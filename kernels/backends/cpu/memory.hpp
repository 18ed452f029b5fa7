// Host memory for tensors and packed weights.
#pragma once

#include <memory>

#include "kernels/core/device.hpp"

namespace hone::internal::cpu {

inline constexpr Index kCacheLine = 64;

// The machine's memory, or its container's limit if that is lower.
Index host_memory();

class HostBuffer final : public Buffer {
 public:
  // Starts on a cache line, with undefined contents.
  static Result<std::unique_ptr<HostBuffer>> allocate(Index bytes);

  // An app's own memory, which stays the app's.
  HostBuffer(void* data, Index bytes) : data_(static_cast<std::byte*>(data)), bytes_(bytes) {}

  Index bytes() const override { return bytes_; }
  std::byte* data() const { return data_; }
  float* floats() const { return reinterpret_cast<float*>(data_); }

 private:
  std::byte* data_;
  Index bytes_;
  std::shared_ptr<void> owned_;
};

// Of a view of a HostBuffer. Null for an empty view.
inline std::byte* address_of(BufferView view) {
  return view.buffer != nullptr ? static_cast<HostBuffer*>(view.buffer)->data() + view.offset
                                : nullptr;
}

inline float* floats_of(BufferView view) { return reinterpret_cast<float*>(address_of(view)); }
inline std::uint8_t* bytes_of(BufferView view) {
  return reinterpret_cast<std::uint8_t*>(address_of(view));
}

}  // namespace hone::internal::cpu
