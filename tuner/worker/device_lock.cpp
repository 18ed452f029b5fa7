#include "tuner/worker/device_lock.hpp"

#include <fcntl.h>
#include <sys/file.h>
#include <sys/stat.h>
#include <unistd.h>

#include <cerrno>
#include <cstdlib>

namespace hone::internal {
namespace {

int open_lock(const DeviceInfo& device, std::string_view role) {
  const char* folder = std::getenv("TMPDIR");
  const std::string path =
      fmt::format("{}/hone-{}.{}", folder != nullptr && *folder != 0 ? folder : "/tmp",
                  DeviceLock::name_of(device), role);
  // Reading is enough to lock, so another user's file serves. Linux refuses O_CREAT on that.
  constexpr int kFlags = O_RDONLY | O_CLOEXEC | O_NOFOLLOW | O_NONBLOCK;
  const int made = open(path.c_str(), kFlags | O_CREAT | O_EXCL, 0444);
  if (made < 0) return open(path.c_str(), kFlags);
  fchmod(made, 0444);
  return made;
}

bool try_lock(int descriptor) {
  return flock(descriptor, LOCK_EX | LOCK_NB) == 0 || errno != EWOULDBLOCK;
}

}  // namespace

DeviceLock::DeviceLock(const DeviceInfo& device)
    : gate_(open_lock(device, "gate")), device_(open_lock(device, "lock")) {}

DeviceLock::~DeviceLock() {
  close(gate_);
  close(device_);
}

std::string DeviceLock::name_of(const DeviceInfo& device) {
  const bool is_cpu = device.backend == Backend::cpu || device.is_software;
  return is_cpu ? "cpu" : fmt::format("gpu{}", device.index);
}

bool DeviceLock::try_take() {
  if (!try_lock(gate_) || !try_lock(device_)) return false;
  flock(gate_, LOCK_UN);
  return true;
}

void DeviceLock::give_up() { flock(device_, LOCK_UN); }

}  // namespace hone::internal
