// Tuners on one machine take turns on a device, so that none disturbs another's timing. Software
// GPUs share the CPU's turn. The locks are files in the temporary folder, and go with their
// process.
#pragma once

#include <string>

#include "kernels/core/device.hpp"

namespace hone::internal {

class DeviceLock {
 public:
  explicit DeviceLock(const DeviceInfo& device);
  DeviceLock(const DeviceLock&) = delete;
  DeviceLock& operator=(const DeviceLock&) = delete;
  ~DeviceLock();

  // Devices of one name share a turn.
  static std::string name_of(const DeviceInfo& device);

  // Never waits. A tuner that asks and is refused is next: it holds the gate, which the one that
  // has the device must pass to take it again. Without lock files, the turn is always granted.
  bool try_take();
  void give_up();

 private:
  int gate_;
  int device_;
};

}  // namespace hone::internal
