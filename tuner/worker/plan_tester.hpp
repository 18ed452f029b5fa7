// What the search of a network's plan needs of the world, beyond a clock.
#pragma once

#include <array>
#include <map>

#include "kernels/graph/plan.hpp"
#include "tuner/worker/tester.hpp"

namespace hone::internal {

// Where a worker finds a network. It runs on the model's own weights, since random ones would make
// its outputs vanish or overflow, and so hide a wrong step.
struct NetworkSource {
  std::string path;
  std::map<std::string, Index> dimensions;
  std::string key;  // The plan_key() that it must have.
  DataType math = DataType::f32;
  std::set<Index> in_f32;  // Of every plan that is raced.
};

// Two plans take turns, lap after lap. There are at least two laps.
struct RaceRules {
  int laps = 2;
  double seconds = kForever;  // No lap starts after this long.
  bool by_steps = true;       // Otherwise a lap has one time, that of a whole run.
  bool afresh = false;        // Prepares both anew, so that neither keeps a lucky place in memory.
};

struct Race {
  Outcome outcome = Outcome::ok;
  std::string message;

  // For each plan and each lap, the seconds of each of steps_that_run().
  std::array<std::vector<std::vector<double>>, 2> laps;
};

class PlanTester : public Tester {
 public:
  virtual void select_network(const NetworkSource& network) = 0;

  // The next race has this step, so it may be compiled beside the others.
  virtual void expect(const Problem& /*problem*/, const Config& /*config*/) {}

  // Each plan's outputs are first checked against the default plan's. As with measure(), a fault is
  // the outcome, and an error means that nothing was learnt.
  virtual Result<Race> race(const NetworkPlan& first, const NetworkPlan& second,
                            const RaceRules& rules) = 0;

  // Checks one step alone against the reference, with poison and guard zones. It has no samples.
  virtual Result<Trial> verify(const Problem& problem, const Config& config) = 0;
};

// A tester that runs configs and plans in worker processes. They start when first needed.
std::unique_ptr<PlanTester> make_worker_tester(const DeviceInfo& device, WorkerOptions options);

}  // namespace hone::internal
