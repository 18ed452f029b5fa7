// A device that is reached through the `ssh` or the `adb` on the PATH. It needs a POSIX shell, and
// over ssh `tar`. Whatever keeps it from answering is Code::unavailable.
#pragma once

#include <set>
#include <string>
#include <vector>

#include "kernels/core/error.hpp"

namespace hone::internal {

struct Target {
  // "ssh://[USER@]HOST[:PORT]" or "adb://SERIAL"
  static Result<Target> parse(const std::string& url);

  struct Facts {
    std::string architecture;       // As `uname -m` gives it.
    std::string folder;             // hone's own, which holds bundles/ and jobs/.
    std::set<std::string> bundles;  // Those that it has already.
  };
  Result<Facts> probe() const;

  // Copies a local folder, under its own name, into one on the device.
  Status push(const std::string& folder, const std::string& into) const;

  // The local command that runs `script` in the device's shell.
  std::vector<std::string> shell(const std::string& script) const;

  // The host with any port, or the serial.
  std::string unit() const;

  std::string url;
  bool is_adb = false;
};

}  // namespace hone::internal
