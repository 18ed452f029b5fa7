// Compiled programs in a folder that any number of processes share. The cache is only ever a
// short cut: a folder that can't be read or written is a miss, not an error.
#pragma once

#include <atomic>
#include <optional>
#include <string>
#include <string_view>

#include "kernels/core/tensor.hpp"

namespace hone::internal::gpu {

class ProgramCache {
 public:
  static constexpr Index kDefaultCapacity = Index{256} << 20;

  // An empty `folder` caches nothing. Past `capacity` bytes, the entries least lately used go.
  explicit ProgramCache(std::string folder, Index capacity = kDefaultCapacity)
      : folder_(std::move(folder)), capacity_(capacity) {}

  bool is_enabled() const { return !folder_.empty(); }

  // Checks the entry's checksum, since drivers crash on damaged binaries.
  std::optional<std::string> find(std::string_view key) const;

  // Readers see the whole entry or none of it.
  void store(std::string_view key, std::string_view binary);

 private:
  void trim() const;

  std::string folder_;
  Index capacity_;
  std::atomic<Index> room_{0};  // What may be stored before the folder is measured again.
};

}  // namespace hone::internal::gpu
