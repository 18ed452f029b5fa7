// hone and its peers on one layer, side by side. They take turns, round after round, so that a
// machine that changes pace slows them alike.
#pragma once

#include <span>

#include "kernels/core/candidates.hpp"
#include "suite/peers/peer.hpp"

namespace hone::internal::peers {

struct Timing {
  std::string name;    // A peer's, or for hone the layout's.
  std::string detail;  // For hone, the config.
  double seconds = 0;  // The median round.
  double memory = 0;   // For hone: workspace and packed weights, over the layer's own tensors.
};

struct Comparison {
  std::vector<Timing> own;  // One for each entry.
  std::vector<Timing> peers;
  std::vector<std::string> warnings;  // Why a peer is missing, or a time is in doubt.
};

// The same layer in one layout.
struct Entry {
  const Candidates* candidates;
  Config config;
};

// Every config is verified before it is timed.
Result<Comparison> compare(std::span<const Entry> entries, Device& device,
                           std::span<const PeerSource> sources, int rounds);

}  // namespace hone::internal::peers
