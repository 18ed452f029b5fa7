// hone for one architecture, ready to be copied to a device: a folder that scripts/make-bundle
// filled, or a single program that needs only what the device has.
#pragma once

#include <string>

#include "kernels/core/error.hpp"

namespace hone::internal {

struct Bundle {
  static Result<Bundle> open(const std::string& path);

  // The one that the build left beside this program. `architecture` is as `uname -m` gives it.
  static Result<Bundle> built_for(const std::string& architecture);

  // As a folder in which `hone` is the launcher, or the program itself.
  void copy_to(const std::string& folder) const;

  std::string path;
  bool has_launcher = false;
  std::string hash;  // Of its contents, so that a device is sent it just once.
};

}  // namespace hone::internal
