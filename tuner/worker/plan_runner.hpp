// In a worker: one network, prepared under the plans that are to be compared. They share the steps
// that they have in common, so a new plan costs only the steps that it changes.
#pragma once

#include <array>
#include <map>
#include <memory>
#include <optional>

#include "kernels/verify/network_operands.hpp"
#include "tuner/worker/plan_tester.hpp"
#include "tuner/worker/timing.hpp"

namespace hone::internal {

class PlanRunner {
 public:
  using Plans = std::array<std::string, 2>;  // As text.

  // Runs the default plan, for the outputs that the others must give. The catalog and the device
  // outlive the result.
  static Result<std::unique_ptr<PlanRunner>> make(Graph optimised, const Catalog& catalog,
                                                  Device& device);

  PlanRunner(Graph optimised, CandidateCache candidates, PortBuffers ports)
      : graph_(std::move(optimised)),
        candidates_(std::move(candidates)),
        ports_(std::move(ports)) {}

  // Of a whole run of the default plan.
  double seconds() const { return seconds_; }

  // Prepares these, and drops all others.
  Status enter(const Plans& plans, bool afresh);

  // Of plans that were entered.
  Result<Race> race(const Plans& plans, const RaceRules& rules);

 private:
  struct Runner {
    Session session;
    std::optional<Stopwatch> watch;  // Only once its outputs have been checked.
  };

  Status run_default();
  Status start_watch(Runner& runner) const;
  Result<std::vector<double>> lap(Runner& runner, bool by_steps) const;

  Graph graph_;
  CandidateCache candidates_;
  PortBuffers ports_;
  SharedSteps shared_;
  std::map<std::string, Runner> runners_;
  std::vector<Bytes> expected_;
  double seconds_ = 0;
  double wait_ = 0;  // What waiting for a GPU adds to each step.
  double floor_ = 0;
};

}  // namespace hone::internal
