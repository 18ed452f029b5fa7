// What Linux and Android say of a device's clocks, heat and load. Whatever is missing or can't be
// read is left out.
#pragma once

#include <optional>
#include <string>
#include <vector>

#include "kernels/core/tensor.hpp"

namespace hone::internal {

// Of this process's threads together, so far.
struct ThreadTimes {
  double running = 0;
  double waiting = 0;  // For a core.

  static ThreadTimes now();
};

class Sensors {
 public:
  explicit Sensors(const std::string& sysfs);

  std::string governor() const;           // "schedutil, simple_ondemand"
  std::string clocks() const;             // "cpu 1800 to 2400 MHz, ff9a0000.gpu 800 MHz"
  std::optional<double> celsius() const;  // Of the hottest zone.

  // Whether anything is holding a clock down for heat or power, or a core has done so since the
  // last call.
  bool is_throttled();

 private:
  Index throttle_events() const;

  // Folders.
  std::vector<std::string> cpu_policies_;
  std::vector<std::string> other_clocks_;
  std::vector<std::string> zones_;
  std::vector<std::string> brakes_;
  std::vector<std::string> counters_;
  std::vector<std::string> firmware_;
  std::vector<std::string> monitors_;
  std::vector<std::string> limiters_;
  std::vector<std::string> adrenos_;

  std::vector<Index> ceilings_;  // The highest seen of each policy.
  Index events_ = 0;
};

}  // namespace hone::internal
