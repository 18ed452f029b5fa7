#include "suite/bench/sensors.hpp"

#include <algorithm>
#include <array>
#include <cstdlib>
#include <filesystem>
#include <fstream>
#include <set>

#include "kernels/core/text.hpp"

namespace hone::internal {
namespace {

// In the types of cooling devices that lower a clock or take a core away.
constexpr std::array kBrakes{"freq",        "Processor", "powerclamp",    "cpu-isolate",
                             "cpu-hotplug", "pause-cpu", "thermal-pause", "thermal-cluster",
                             "idle-",       "gpu"};

// A Raspberry Pi's firmware lowers the clock behind Linux's back. These bits say that it does so
// now: for low voltage, or for either of two limits on heat.
constexpr unsigned long kFirmwareThrottles = 0xf;

std::string line_in(const std::string& path) {
  std::string line;
  std::getline(std::ifstream(path), line);
  return line;
}

Index number_in(const std::string& path) { return parse_integer(line_in(path)).value_or(0); }

// The folders in `parent` that have this file.
std::vector<std::string> folders_with(const std::string& parent, const std::string& file) {
  std::set<std::string> folders;
  std::error_code ignored;
  for (const auto& entry : std::filesystem::directory_iterator(parent, ignored)) {
    if (!line_in(entry.path() / file).empty()) folders.insert(entry.path());
  }
  return {folders.begin(), folders.end()};
}

}  // namespace

ThreadTimes ThreadTimes::now() {
  ThreadTimes total;
  for (const std::string& folder : folders_with("/proc/self/task", "schedstat")) {
    ThreadTimes own;
    std::ifstream(folder + "/schedstat") >> own.running >> own.waiting;
    total = {total.running + own.running, total.waiting + own.waiting};
  }
  return total;
}

Sensors::Sensors(const std::string& sysfs)
    : cpu_policies_(folders_with(sysfs + "/devices/system/cpu/cpufreq", "scaling_governor")),
      other_clocks_(folders_with(sysfs + "/class/devfreq", "cur_freq")),
      zones_(folders_with(sysfs + "/class/thermal", "temp")),
      brakes_(folders_with(sysfs + "/class/thermal", "cur_state")),
      counters_(
          folders_with(sysfs + "/devices/system/cpu", "thermal_throttle/core_throttle_count")),
      firmware_(folders_with(sysfs + "/bus/platform/devices", "get_throttled")),
      monitors_(folders_with(sysfs + "/class/hwmon", "in0_lcrit_alarm")),
      limiters_(folders_with(sysfs + "/devices/system/cpu", "dcvsh_freq_limit")),
      adrenos_(folders_with(sysfs + "/class/kgsl", "thermal_pwrlevel")),
      events_(throttle_events()) {
  for (const std::string& folder : cpu_policies_)
    ceilings_.push_back(number_in(folder + "/scaling_max_freq"));
  std::erase_if(monitors_,
                [](const std::string& folder) { return line_in(folder + "/name") != "rpi_volt"; });
  // A fan, a charger and a backlight are cooling devices too, and slow nothing.
  std::erase_if(brakes_, [](const std::string& folder) {
    const std::string type = line_in(folder + "/type");
    return std::ranges::none_of(
        kBrakes, [&](const char* word) { return type.find(word) != std::string::npos; });
  });
}

std::string Sensors::governor() const {
  std::set<std::string> names;
  for (const std::string& folder : cpu_policies_)
    names.insert(line_in(folder + "/scaling_governor"));
  for (const std::string& folder : other_clocks_) names.insert(line_in(folder + "/governor"));
  names.erase("");
  return join({names.begin(), names.end()}, ", ");
}

std::string Sensors::clocks() const {
  std::set<Index> speeds;
  for (const std::string& folder : cpu_policies_)
    speeds.insert(number_in(folder + "/scaling_cur_freq") / 1000);
  speeds.erase(0);
  std::vector<std::string> parts;
  if (!speeds.empty()) {
    parts.push_back(fmt::format("cpu {}{} MHz", *speeds.begin(),
                                speeds.size() > 1 ? fmt::format(" to {}", *speeds.rbegin()) : ""));
  }
  for (const std::string& folder : other_clocks_) {
    parts.push_back(fmt::format("{} {} MHz", folder.substr(folder.rfind('/') + 1),
                                number_in(folder + "/cur_freq") / 1'000'000));
  }
  return join(parts, ", ");
}

std::optional<double> Sensors::celsius() const {
  std::optional<double> hottest;
  for (const std::string& folder : zones_) {
    // Phones list voltages, limits and unplugged sensors as zones too.
    const double degrees = static_cast<double>(number_in(folder + "/temp")) / 1000;
    if (degrees > 5 && degrees < 150) hottest = std::max(hottest.value_or(0), degrees);
  }
  return hottest;
}

Index Sensors::throttle_events() const {
  Index events = 0;
  for (const std::string& folder : counters_) {
    events += number_in(folder + "/thermal_throttle/core_throttle_count") +
              number_in(folder + "/thermal_throttle/package_throttle_count");
  }
  return events;
}

bool Sensors::is_throttled() {
  const Index before = std::exchange(events_, throttle_events());
  const auto has = [](const std::vector<std::string>& folders, const char* file) {
    return std::ranges::any_of(
        folders, [&](const std::string& folder) { return number_in(folder + file) > 0; });
  };
  const auto is_slowed = [](const std::string& folder) {
    return (std::strtoul(line_in(folder + "/get_throttled").c_str(), nullptr, 16) &
            kFirmwareThrottles) != 0;
  };
  // A Snapdragon's hardware has a limit of its own, under what the governor may ask for.
  const auto is_limited = [](const std::string& folder) {
    const Index limit = number_in(folder + "/dcvsh_freq_limit");
    return limit > 0 && limit < number_in(folder + "/cpufreq/scaling_max_freq");
  };
  // A thermal daemon lowers the ceiling. One that was low from the start is its owner's doing.
  bool is_capped = false;
  for (std::size_t i = 0; i < cpu_policies_.size(); ++i) {
    const Index ceiling = number_in(cpu_policies_[i] + "/scaling_max_freq");
    is_capped = is_capped || (ceiling > 0 && ceiling < ceilings_[i]);
    ceilings_[i] = std::max(ceilings_[i], ceiling);
  }
  return events_ > before || is_capped || has(brakes_, "/cur_state") ||
         has(monitors_, "/in0_lcrit_alarm") || has(adrenos_, "/thermal_pwrlevel") ||
         std::ranges::any_of(firmware_, is_slowed) || std::ranges::any_of(limiters_, is_limited);
}

}  // namespace hone::internal
