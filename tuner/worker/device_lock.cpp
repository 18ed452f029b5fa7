#include "tuner/worker/device_lock.hpp"

#include <fcntl.h>
#include <sys/file.h>
#include <sys/stat.h>
#include <unistd.h>

#include <cerrno>

#include "tuner/worker/machine_state.hpp"
#include "tuner/worker/timing.hpp"

namespace hone::internal {
namespace {

// Listing the locks disturbs the machine, so the holder is looked up only this often.
constexpr double kLookSeconds = 0.5;

int open_lock(const DeviceInfo& device, std::string_view role) {
  const std::string path =
      fmt::format("{}/hone-{}.{}", temporary_directory(), DeviceLock::name_of(device), role);
  // Reading is enough to lock, so another user's file serves. Linux refuses O_CREAT on that.
  constexpr int kFlags = O_RDONLY | O_CLOEXEC | O_NOFOLLOW | O_NONBLOCK;
  const int made = open(path.c_str(), kFlags | O_CREAT | O_EXCL, 0444);
  if (made < 0) return open(path.c_str(), kFlags);
  fchmod(made, 0444);
  return made;
}

bool try_lock(const Descriptor& file) {
  return flock(file.number(), LOCK_EX | LOCK_NB) == 0 || errno != EWOULDBLOCK;
}

}  // namespace

DeviceLock::DeviceLock(const DeviceInfo& device, double timeout,
                       std::function<void(const std::string&)> warn)
    : device_name_(device.name),
      timeout_(timeout),
      warn_(std::move(warn)),
      gate_(open_lock(device, "gate")),
      device_(open_lock(device, "lock")) {}

std::string DeviceLock::name_of(const DeviceInfo& device) {
  const bool is_cpu = device.backend == Backend::cpu || device.is_software;
  return is_cpu ? "cpu" : fmt::format("gpu{}", device.index);
}

Result<bool> DeviceLock::take(const std::function<bool()>& pause) {
  if (try_take()) return false;
  const double start = monotonic_seconds();
  double running_at = start;
  std::string holder = "another process";
  for (double look_at = start;;) {
    const double now = monotonic_seconds();
    if (now >= look_at) {
      look_at = now + kLookSeconds;
      // One that was stopped while it waited loses its place.
      if (ProcessState::of(lock_holder(gate_.number())).is_stopped && try_lock(device_)) break;
      const pid_t id = lock_holder(device_.number());
      const ProcessState state = ProcessState::of(id);
      if (id > 0) {
        holder =
            fmt::format("process {} ({}{})", id, state.name, state.is_stopped ? ", stopped" : "");
      }
      if (!state.is_stopped) running_at = now;
      if (!std::exchange(has_warned_, true)) {
        warn_(fmt::format("waiting for {} to leave {}", holder, device_name_));
      }
    }
    const bool is_stuck = now - running_at > kStoppedHolderSeconds;
    if (is_stuck || now - start > timeout_ || !pause()) {
      flock(gate_.number(), LOCK_UN);
      return unavailable("gave up after {:.3g} s of waiting for {} to leave {}; {}", now - start,
                         holder, device_name_,
                         is_stuck ? "resume it or end it" : "try again when it has ended");
    }
    if (try_take()) break;
  }
  return true;
}

bool DeviceLock::try_take() {
  if (!try_lock(gate_) || !try_lock(device_)) return false;
  flock(gate_.number(), LOCK_UN);
  return true;
}

void DeviceLock::give_up() { flock(device_.number(), LOCK_UN); }

}  // namespace hone::internal
