// Tuners on one machine take turns on a device, so that none disturbs another's timing. Software
// GPUs share the CPU's turn. The locks are files in the temporary folder, and go with their
// process.
#pragma once

#include <functional>
#include <string>

#include "kernels/core/child_process.hpp"
#include "kernels/core/device.hpp"

namespace hone::internal {

class DeviceLock {
 public:
  // A holder that has been stopped, as by Ctrl-Z, is waited for no longer than this.
  static constexpr double kStoppedHolderSeconds = 5;

  // `warn` is told of the first wait. Without lock files, the lock is always granted.
  DeviceLock(const DeviceInfo& device, double timeout,
             std::function<void(const std::string&)> warn);

  // Devices of one name share a lock.
  static std::string name_of(const DeviceInfo& device);

  // Gives whether it had to wait. `pause` sleeps a moment, and gives whether there is time for
  // more. If the time or the timeout runs out, it is Code::unavailable, and names the holder.
  Result<bool> take(const std::function<bool()>& pause);

  // Never waits. A process that asks and is refused is next: it holds the gate, which the one that
  // has the device must pass to take it again.
  bool try_take();
  void give_up();

 private:
  std::string device_name_;
  double timeout_;
  std::function<void(const std::string&)> warn_;
  bool has_warned_ = false;
  Descriptor gate_;
  Descriptor device_;
};

}  // namespace hone::internal
