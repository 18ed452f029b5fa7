// A small network on a simulated device, where a step's time may depend on the step before it.
#pragma once

#include <random>

#include "kernels/core/syntax.hpp"
#include "kernels/graph/passes.hpp"
#include "results/tests/scratch.hpp"
#include "tuner/plans/plan_task.hpp"
#include "tuner/plans/step_list.hpp"
#include "tuner/runtime/network_lookup.hpp"
#include "tuner/search/described_device.hpp"

namespace hone::internal {

// Every config of these is estimated alike, so the rule fuses whatever it can.
inline Catalog network_variants() {
  const auto space = [](const Problem&, const Device&) {
    return Space{}
        .axis("unroll", {1, 2, 4, 8, 16})
        .axis("threads", {1, 2}, 2)
        .reads_residual()
        .estimate([](const Config&) { return 1e-3; });
  };
  Catalog catalog;
  for (const char* folder : {"conv", "add", "pointwise", "movement"}) {
    catalog.push_back({folder, Backend::opencl, "plain", "plain1", {.space = space}});
  }
  return catalog;
}

// Three convolutions, the last of which adds the first's output to its own.
inline Graph residual_block(float weight = 1) {
  Graph graph;
  const auto conv = [&](const char* line, TensorId input) {
    const Problem problem = must(parse_problem(line));
    const std::vector<float> weights(problem.constants()[0].elements(), weight);
    const TensorId constant =
        graph.add(Tensor::constant(DataType::f32, encode(weights, DataType::f32)));
    return graph.add(problem, {input}, {constant}, {std::to_string(weight)});
  };
  const TensorId x = graph.add({DataType::f32, Index{4} * 36});
  const TensorId a = conv("conv input=1x4x6x6 out=8 kernel=3 pad=1", x);
  const TensorId b = conv("conv input=1x8x6x6 out=16 kernel=1", a);
  const TensorId c = conv("conv input=1x16x6x6 out=8 kernel=1", b);
  const TensorId sum = graph.add(must(parse_problem("add input=1x8x6x6")), {c, a});
  graph.inputs = {{"x", {1, 4, 6, 6}, x}};
  graph.outputs = {{"y", {1, 8, 6, 6}, sum}};
  require_ok(graph.check());
  return optimise(std::move(graph));
}

inline constexpr const char* kFirstConv = "conv input=1x4x6x6 out=8 kernel=3 pad=1 layout=nhwc";

struct NetworkWorld {
  // In milliseconds. `before` is the config of the step before.
  std::function<double(const Problem&, const Config&, const Config& before)> time =
      [](const auto&...) { return 1.0; };
  std::function<Outcome(const Problem&, const Config&)> in_network = [](const auto&...) {
    return Outcome::ok;
  };
  std::function<Outcome(const Problem&, const Config&)> alone = in_network;
  double nchw_factor = 9;  // On the time of a convolution.
  double noise = 0.01;

  double clock = 0;
  Index races = 0;
  std::mt19937 random{7};
};

class SimulatedPlanTester final : public PlanTester {
 public:
  SimulatedPlanTester(NetworkWorld& world, const Graph& graph, CandidateCache& candidates)
      : world_(&world), graph_(&graph), candidates_(&candidates) {}

  double now() override { return world_->clock; }
  void pause(double seconds) override { world_->clock += seconds; }
  void select(const Problem& /*problem*/) override {}
  Result<Trial> measure(const Config& /*config*/, const Sampling& /*sampling*/) override {
    return failure("a plan's search times no step alone");
  }
  void select_network(const NetworkSource& /*network*/) override {}

  Result<Trial> verify(const Problem& problem, const Config& config) override {
    return Trial{.outcome = world_->alone(problem, config)};
  }

  Result<Race> race(const NetworkPlan& first, const NetworkPlan& second,
                    const RaceRules& rules) override {
    ++world_->races;
    world_->clock += 0.02;
    const std::array lists{must(StepList::of(*graph_, first, *candidates_)),
                           must(StepList::of(*graph_, second, *candidates_))};
    for (const auto& [key, step] : lists[1].steps) {
      const Outcome outcome = world_->in_network(step.candidates->problem(), step.config);
      if (outcome != Outcome::ok) return Race{outcome, "planted"};
    }
    Race result;
    const double end = now() + rules.seconds;
    for (int lap = 0; lap < 2 || (lap < rules.laps && now() < end); ++lap) {
      for (const int side : {0, 1}) result.laps[side].push_back(run(lists[side], rules.by_steps));
    }
    if (is_out_of_time()) return failure("out of time");
    return result;
  }

 private:
  std::vector<double> run(const StepList& list, bool by_steps) {
    const double start = now();
    std::vector<double> steps;
    Config before;
    for (const std::string& key : list.order) {
      const StepList::Entry& step = list.steps.at(key);
      const Problem& problem = step.candidates->problem();
      const bool is_nchw = problem.op().name == "conv" && problem.layout() == Layout::nchw;
      steps.push_back(1e-3 * world_->time(problem, step.config, before) *
                      (is_nchw ? world_->nchw_factor : 1) *
                      std::lognormal_distribution(0.0, world_->noise)(world_->random));
      world_->clock += steps.back();
      before = step.config;
    }
    return by_steps ? steps : std::vector{now() - start};
  }

  NetworkWorld* world_;
  const Graph* graph_;
  CandidateCache* candidates_;
};

struct PlanSimulation : Scratch {
  JobReport run() {
    DescribedDevice device(setup);
    CandidateCache candidates(catalog, device);
    Store store = must(Store::open(path("a.db"), Store::Access::create));
    SimulatedPlanTester tester(world, graph, candidates);
    world.races = 0;
    return must(tune_plan({&graph,
                           {.key = plan_key(graph)},
                           &candidates,
                           &store,
                           &tester,
                           &options,
                           world.clock + options.budget}));
  }

  // What an app would get.
  ChosenPlan chosen() {
    DescribedDevice device(setup);
    CandidateCache candidates(catalog, device);
    choices = must(Choices::open(path("a.db")));
    return must(choose_plan(graph, candidates, {&choices, 1}));
  }

  std::string config_of(const std::string& key) {
    for (const auto& [layer, selection] : chosen().steps) {
      if (layer.problem.key() == key) return selection.config.text();
    }
    return "it doesn't run";
  }

  void store_choice(const std::string& key, const std::string& config) const {
    require_ok(
        must(Store::open(path("a.db"), Store::Access::create))
            .choose(setup,
                    {key, config, catalog[0].source_hash, 1e-3, 2e-3, {2, 2, 2}, timestamp_now()}));
  }

  Setup setup{Backend::opencl, "Simulated", "", "v1"};
  Catalog catalog = network_variants();
  Graph graph = residual_block();
  NetworkWorld world;
  TuneOptions options{.trial_limit = 60};
  Choices choices;
};

}  // namespace hone::internal
