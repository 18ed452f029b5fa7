// A network's steps, each timed in its place and held to the limit that binds it.
#pragma once

#include <span>
#include <string>
#include <vector>

#include "reports/output.hpp"
#include "suite/commands/device_limits.hpp"
#include "tuner/runtime/lookup.hpp"

namespace hone::internal {

struct Profile {
  struct Entry {
    Problem problem;
    std::vector<std::string> nodes;
    Config config;
    LeastWork work;
    double seconds = 0;  // The median of the runs.
  };

  std::string network;
  DeviceInfo device;
  std::string plan;  // In a few words.
  ChoiceSource source = ChoiceSource::fallback;
  Index runs = 0;
  double seconds = 0;  // Of a whole run, with no clock between its steps.
  DeviceLimits limits;
  std::vector<Entry> steps;  // In the order of running.

  // The slowest steps, cut to fit a screen, or with `all` every one in full.
  void print_table(bool all) const;
  Json json() const;
};

// In the Trace Event Format, which Perfetto opens. Each network is a track, with its steps' median
// times end to end.
Json trace_of(std::span<const Profile> profiles);

}  // namespace hone::internal
