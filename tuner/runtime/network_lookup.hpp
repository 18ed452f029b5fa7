// The plan that an app gets for a network, and the config of each of its steps.
//
// A stored plan was confirmed as a whole, so it decides every step: one that it doesn't name runs
// on its default, whatever won alone. Without one, the rule decides what runs, and each step is
// looked up as a layer is.
#pragma once

#include "kernels/core/syntax.hpp"
#include "kernels/graph/executor.hpp"
#include "kernels/graph/plan.hpp"
#include "tuner/runtime/lookup.hpp"

namespace hone::internal {

// What an optimised graph's plans are stored under, in place of a problem's key.
std::string plan_key(const Graph& optimised);

// The problems of the steps that run on a device, each once with its count, in order. `graph` is
// from apply_plan().
std::vector<Layer> problems_that_run(const Graph& graph, const DeviceInfo& device);

struct ChosenStep {
  Layer layer;
  Selection selection;
};

struct ChosenPlan {
  NetworkPlan plan;
  ChoiceSource source = ChoiceSource::fallback;  // Never `nearest`.
  std::string reason;
  const Choice* choice = nullptr;  // Within the layers. Null unless it was stored.

  std::vector<ChosenStep> steps;  // One for each of problems_that_run().

  // Of the steps, their configs and their variants' sources. A stored plan that would now give
  // another is stale.
  std::string source_hash;
};

// The steps of a plan, each on the plan's config or its default.
Result<ChosenPlan> resolve_plan(const Graph& optimised, const NetworkPlan& plan,
                                CandidateCache& candidates);

Result<ChosenPlan> choose_plan(const Graph& optimised, CandidateCache& candidates,
                               std::span<const Choices> layers);

struct ChosenNetwork {
  std::shared_ptr<const PreparedNetwork> prepared;
  ChosenPlan chosen;
};

// A step falls back if it has to, and a stored plan that still can't be prepared is passed over.
Result<ChosenNetwork> prepare_network(const Graph& optimised, const Catalog& catalog,
                                      Device& device, std::span<const Choices> layers);

// A package's choices, under an app's or a command's own.
std::vector<Choices> layered_under(const Choices& packaged, std::span<const Choices> layers);

}  // namespace hone::internal
