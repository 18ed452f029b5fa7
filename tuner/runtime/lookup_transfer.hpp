// What a choice that was made for one problem and device says of another.
#pragma once

#include <optional>

#include "kernels/core/candidates.hpp"
#include "results/records.hpp"

namespace hone::internal {

struct Neighbour {
  double distance;  // Of its problem and its setup together.
  const Setup* setup;
  const Choice* choice;
};

// The legal config that is closest to the neighbour's. Nothing if its variant can't serve here.
std::optional<Config> made_legal(const Neighbour& neighbour, const DeviceInfo& device,
                                 const Candidates& candidates);

struct Prospect {
  Config config;
  double gain;  // Expected, over the default.
};

// The rules that give defaults know the shape at hand, and a choice knows only its own. So only
// what tuning changed carries over: whatever it left at its default takes this problem's default.
//
// The gain is what the variants' estimates expect here, corrected by how far they were off for the
// neighbour. The correction fades with distance.
std::optional<Prospect> carried_over(const Neighbour& neighbour, const DeviceInfo& device,
                                     const Candidates& candidates);

}  // namespace hone::internal
