#include "kernels/backends/cpu/core_kinds.hpp"

#include <algorithm>
#include <cstdlib>
#include <fstream>

namespace hone::internal::cpu {
namespace {

// Zero where there is no such file.
unsigned long property_of(const std::string& root, int core, std::string_view name) {
  std::string text;
  std::ifstream(fmt::format("{}/sys/devices/system/cpu/cpu{}/{}", root, core, name)) >> text;
  return std::strtoul(text.c_str(), nullptr, 0);
}

// "0-7" or "0,2-3": its last number is the last core's.
int core_count(const std::string& root) {
  std::string text;
  std::ifstream(root + "/sys/devices/system/cpu/present") >> text;
  return text.empty() ? 0 : std::atoi(&text[text.find_last_of(",-") + 1]) + 1;
}

// An app may be denied the registers in sysfs, but this file has their fields too.
std::map<int, unsigned long> midrs_in_cpuinfo(const std::string& root) {
  const std::map<std::string_view, int> shifts{
      {"CPU implementer", 24}, {"CPU variant", 20}, {"CPU part", 4}, {"CPU revision", 0}};
  std::map<int, unsigned long> midrs;
  std::ifstream file(root + "/proc/cpuinfo");
  int core = 0;
  for (std::string line; std::getline(file, line);) {
    const std::size_t colon = line.find(':');
    if (colon == std::string::npos || colon == 0) continue;
    const std::string name = line.substr(0, line.find_last_not_of(" \t", colon - 1) + 1);
    const unsigned long value = std::strtoul(&line[colon + 1], nullptr, 0);
    if (name == "processor") core = static_cast<int>(value);
    if (const auto field = shifts.find(name); field != shifts.end()) {
      midrs[core] |= value << field->second | 0xf0000;
    }
  }
  return midrs;
}

}  // namespace

double top_clock(const std::string& root, int core) {
  return 1e3 * static_cast<double>(property_of(root, core, "cpufreq/cpuinfo_max_freq"));
}

std::vector<Topology::Kind> kinds_of_cores(const std::string& root, const std::vector<int>& allowed,
                                           const std::map<int, std::string>& designs) {
  // Reading /proc/cpuinfo is slow on x86, whose cores have all given their designs.
  const bool is_x86 = !designs.empty() && designs.begin()->second.starts_with("cpuid");
  std::map<int, unsigned long> midrs;
  if (!is_x86) midrs = midrs_in_cpuinfo(root);
  const int count = std::max({core_count(root), allowed.empty() ? 0 : allowed.back() + 1,
                              designs.empty() ? 0 : designs.rbegin()->first + 1});
  std::vector<Topology::Kind> kinds;
  for (int core = 0; core < count; ++core) {
    const bool is_allowed = std::ranges::binary_search(allowed, core);
    const auto capacity = static_cast<Index>(property_of(root, core, "cpu_capacity"));
    unsigned long midr = is_x86 ? 0 : property_of(root, core, "regs/identification/midr_el1");
    if (midr == 0) midr = midrs[core];
    std::string design = midr != 0                ? fmt::format("midr-{:08x}", midr & 0xffffffff)
                         : designs.contains(core) ? designs.at(core)
                                                  : "";
    if (design.empty() && !is_allowed) continue;  // It is offline.
    if (design.empty()) design = capacity > 0 ? fmt::format("capacity-{}", capacity) : "unknown";
    auto kind = std::ranges::find(kinds, design, &Topology::Kind::name);
    if (kind == kinds.end()) kind = kinds.insert(kinds.begin(), {design});
    kind->capacity = std::max(kind->capacity, capacity);
    if (is_allowed) kind->cores.push_back(core);
  }
  // Without ratings, the later cores are the faster ones on nearly every Arm system.
  std::ranges::stable_sort(kinds, std::greater{}, &Topology::Kind::capacity);
  return kinds;
}

}  // namespace hone::internal::cpu
