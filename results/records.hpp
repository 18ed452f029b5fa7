// What the database holds, as values. docs/database.md has the tables.
#pragma once

#include <cstdint>
#include <string>
#include <string_view>

#include "kernels/core/device.hpp"

namespace hone::internal {

// A row's identity is a hash of its content, so that it is the same in every file.
using Id = std::int64_t;
Id id_of(std::string_view content);
std::string digest_of(std::string_view content);  // The same, in 16 hexadecimal digits.

// A network's plan is kept as a choice is, under a key that starts so.
inline constexpr std::string_view kPlanPrefix = "plan/";

// Microseconds since 1970.
using Timestamp = std::int64_t;

// A device class under one driver and, on the CPU, one limit on threads and cores. Trials and
// choices belong to a setup.
struct Setup {
  Backend backend = Backend::cpu;
  std::string name;
  std::string traits;
  std::string driver;
  int threads = 0;
  std::string cores;

  static Setup of(const DeviceInfo& device);

  // As it would be made today, from a row of any age.
  static Setup from_row(Setup stored);

  bool has_class_of(const DeviceInfo& device) const {
    return backend == device.backend && name == device.name && traits == device.traits;
  }

  // Cores past the fastest `threads` don't count, so a cpuset that leaves those changes nothing.
  bool has_limits_of(const DeviceInfo& device) const;
  bool operator==(const Setup&) const = default;
};

// A ratio of speeds, with its 95% confidence interval.
struct Gain {
  double ratio = 1;
  double low = 1;
  double high = 1;
  bool operator==(const Gain&) const = default;
};

// The confirmed best config for a problem on a setup. Its figures come from samples taken after the
// search, interleaved with the default's.
struct Choice {
  std::string problem;  // The key.
  std::string config;
  std::string source_hash;  // Of the config's variant.
  double seconds = 0;
  double default_seconds = 0;  // Zero if the default failed.
  Gain gain;                   // Over the default.
  Timestamp confirmed_at = 0;

  bool is_plan() const { return problem.starts_with(kPlanPrefix); }
  bool operator==(const Choice&) const = default;
};

}  // namespace hone::internal
