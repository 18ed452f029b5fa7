// hone and other engines on one whole network. Each has a process of its own, and they take turns
// while the others' threads sleep.
#pragma once

#include <string>
#include <vector>

#include "kernels/core/device.hpp"
#include "suite/cli/command.hpp"
#include "suite/workloads/workload.hpp"

namespace hone::internal::peers {

struct EngineFigures {
  std::string name;
  std::string version;
  double seconds = 0;        // Of a run, in the median round.
  double ready_seconds = 0;  // To open the model and prepare it.
  Index peak_bytes = 0;      // How far that and three runs raised the resident size.
};

struct NetworkComparison {
  std::string key;
  std::vector<EngineFigures> own;    // Without the databases, and then with them if there are any.
  std::vector<EngineFigures> peers;  // Those whose outputs agree with hone's.
  std::vector<std::string> warnings;
};

// Of the workload's network at `place`. `given` has the command's --db and device options.
Result<NetworkComparison> compare_network(const Workload& workload, std::size_t place,
                                          const Device& device,
                                          const std::vector<GivenOption>& given);

}  // namespace hone::internal::peers
