// What Linux says of other processes and of this one's resources.
#pragma once

#include <sys/types.h>

#include <optional>
#include <string>

#include "kernels/core/device.hpp"

namespace hone::internal {

// All empty for one that can't be seen.
struct ProcessState {
  static ProcessState of(pid_t id);

  std::string name;
  bool is_stopped = false;    // By a signal, such as Ctrl-Z's, or by a debugger.
  double queued_seconds = 0;  // That its main thread has waited for a core.
};

// The process that holds the flock() on an open file, or zero.
pid_t lock_holder(int descriptor);

// A limit or a lack under which a sound config can fail in any way, since drivers seldom say that
// they have run out of something.
std::optional<std::string> resource_shortage(Backend backend, const DeviceOptions& options);

std::string temporary_directory();

}  // namespace hone::internal
