// The configs that an app gets for the steps of a network. Each takes a graph from lay_out().
#pragma once

#include "kernels/core/syntax.hpp"
#include "kernels/graph/executor.hpp"
#include "tuner/runtime/lookup.hpp"

namespace hone::internal {

// The problems of the steps that run on a device, each once with its count, in order.
std::vector<Layer> problems_that_run(const Graph& graph, const DeviceInfo& device);

struct ChosenStep {
  Layer layer;
  Selection selection;
};

// One for each of problems_that_run().
Result<std::vector<ChosenStep>> choose_steps(const Graph& graph, const Catalog& catalog,
                                             Device& device, std::span<const Choices> layers);

struct ChosenNetwork {
  std::shared_ptr<const PreparedNetwork> prepared;
  std::vector<ChosenStep> steps;  // As choose_steps() gives them.
};

Result<ChosenNetwork> prepare_network(const Graph& graph, const Catalog& catalog, Device& device,
                                      std::span<const Choices> layers);

// A package's choices, under an app's or a command's own.
std::vector<Choices> layered_under(const Choices& packaged, std::span<const Choices> layers);

}  // namespace hone::internal
