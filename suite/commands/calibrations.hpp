// Fixed kernels that show a device's own speed, since no variant's source affects them.
#pragma once

#include <vector>

#include "results/run.hpp"
#include "suite/peers/peer.hpp"

namespace hone::internal {

struct Calibration {
  Purpose purpose;
  std::string problem;
  Result<peers::Peer> kernel;
};

// Only a network's steps hand much data from core to core. The device outlives the kernels.
std::vector<Calibration> calibrations_of(Device& device, bool has_networks);

}  // namespace hone::internal
