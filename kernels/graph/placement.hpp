// Where each tensor of a laid-out graph lies when it runs.
#pragma once

#include <vector>

#include "kernels/core/device.hpp"
#include "kernels/graph/graph.hpp"

namespace hone::internal {

struct Location {
  enum class Kind { arena, port, constant };
  Kind kind = Kind::arena;
  Index index = 0;   // Of the port, among the inputs and then the outputs, or of the tensor.
  Index offset = 0;  // In bytes.
};

// The steps that take a kernel on this device. The others only name a part of their input, so their
// output is a view of it, or join inputs that were written in their places.
std::vector<const Step*> steps_that_run(const Graph& graph, const DeviceInfo& device);

struct Placement {
  std::vector<Location> tensors;
  std::vector<Location> workspaces;
  Index arena_bytes = 0;
  Index most_live_bytes = 0;

  // `workspaces` has the bytes for each of steps_that_run().
  static Placement of(const Graph& graph, const DeviceInfo& device,
                      std::span<const Index> workspaces);
};

}  // namespace hone::internal
