#pragma once

#include <cstdlib>
#include <filesystem>
#include <string>

#include "kernels/core/error.hpp"

namespace hone::internal {

// It is made when first asked for, and removed with all that it holds.
class TemporaryFolder {
 public:
  TemporaryFolder() = default;
  TemporaryFolder(const TemporaryFolder&) = delete;
  TemporaryFolder& operator=(const TemporaryFolder&) = delete;
  ~TemporaryFolder() {
    if (std::error_code ignored; !path_.empty()) std::filesystem::remove_all(path_, ignored);
  }

  Result<std::string> path() {
    if (!path_.empty()) return path_;
    std::string pattern = std::filesystem::temp_directory_path() / "hone-XXXXXX";
    if (mkdtemp(pattern.data()) == nullptr) return failure("can't make {}; set TMPDIR", pattern);
    return path_ = pattern;
  }

 private:
  std::string path_;
};

}  // namespace hone::internal
