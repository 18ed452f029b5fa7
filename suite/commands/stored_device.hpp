// A device that is known only from a database, and what an app on it would get.
#pragma once

#include <optional>
#include <span>

#include "suite/workloads/workload.hpp"
#include "tuner/runtime/lookup.hpp"

namespace hone::internal {

class StoredDevice {
 public:
  // Each device class and limit on threads of the layers, under the driver that was tuned last.
  // The catalog and the layers outlive them.
  static std::vector<StoredDevice> all_in(const Catalog& catalog, std::span<const Choices> layers);

  const Setup& setup() const { return setup_; }
  const DeviceInfo& info() const { return info_; }

  // As lookup(), but without the device there are no spaces. So a config that is not the problem's
  // own is unknown, and is left empty.
  Selection select(const Problem& problem) const;

  // The choice that is stored under this key, of the latest layer that has one.
  std::optional<Selection> own(const std::string& key) const;

 private:
  StoredDevice(const Catalog& catalog, std::span<const Choices> layers, const Setup& setup);

  const Catalog* catalog_;
  std::span<const Choices> layers_;
  Setup setup_;
  DeviceInfo info_;
};

// "; it was tuned in nhwc, which --layout nhwc shows", or nothing.
std::string on_other_layout(std::span<const Choices> layers, const DeviceInfo& device,
                            const Problem& problem);

}  // namespace hone::internal
