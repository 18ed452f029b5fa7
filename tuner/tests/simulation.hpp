// A simulated device and clock, so that no test of the search depends on real time.
#pragma once

#include <algorithm>
#include <cmath>
#include <map>
#include <random>

#include "kernels/core/syntax.hpp"
#include "results/tests/scratch.hpp"
#include "tuner/schedule/tuner.hpp"
#include "tuner/search/described_device.hpp"
#include "tuner/worker/timing.hpp"

namespace hone::internal {

using State = JobReport::State;

inline constexpr const char* kBest = "tiled rows=8 columns=32 depth=4 group=64";

inline Catalog two_variants() {
  const auto plain = [](const Problem&, const Device&) {
    return Space{}.axis("unroll", {1, 2, 4}).launch_axis("group", {16, 32, 64, 128});
  };
  const auto tiled = [](const Problem&, const Device&) {
    return Space{}
        .axis("rows", {1, 2, 4, 8, 16, 32}, 4)
        .axis("columns", {4, 8, 16, 32, 64}, 8)
        .axis("depth", {1, 2, 4, 8, 16, 32})
        .launch_axis("group", {16, 32, 64, 128})
        .require("too large",
                 [](const Config& c) { return c.number("rows") * c.number("columns") <= 512; });
  };
  return {{"gemm", Backend::opencl, "plain", "plain1", {.space = plain}},
          {"gemm", Backend::opencl, "tiled", "tiled1", {.space = tiled}}};
}

// The default takes 1.2, and kBest 0.5.
inline double landscape(const Config& config) {
  const auto off = [&](const char* name, double best) {
    return std::abs(std::log2(static_cast<double>(config.number(name)) / best));
  };
  if (config.variant == "plain") return 1 + 0.1 * off("group", 64) + 0.1 * off("unroll", 1);
  return 0.5 * (1 + 0.3 * off("rows", 8)) * (1 + 0.2 * off("columns", 32)) *
         (1 + 0.1 * off("depth", 4)) * (1 + 0.1 * off("group", 64));
}

inline void expect_near(double value, double expected, double percent) {
  BOOST_CHECK_MESSAGE(std::abs(value / expected - 1) <= percent / 100,
                      value << " should be within " << percent << "% of " << expected);
}

struct World {
  std::function<double(const Config&)> shape = landscape;
  std::function<double(const Config&)> cold_shape = landscape;
  std::function<double(double clock)> slowdown = [](double) { return 1.0; };
  std::function<Outcome(const Config&)> outcome = [](const Config&) { return Outcome::ok; };
  std::string error;  // Of each failure.
  bool may_doze = false;
  double noise = 0.01;
  double compile_seconds = 0.05;
  std::size_t queue_length = 1;
  std::function<double()> latency = [] { return 0.0; };  // Of a request to the worker.
  double cold_seconds = 0;                               // For emptying the caches.

  double clock = 0;
  double paused = 0;
  std::mt19937 random{7};
  std::vector<std::string> problems;    // In the order in which they were begun.
  std::map<std::string, double> spent;  // On each problem.
  std::vector<std::string> prepared;
};

class SimulatedTester final : public Tester {
 public:
  explicit SimulatedTester(World& world) : world_(&world) {}

  double now() override { return world_->clock; }
  void pause(double seconds) override {
    world_->clock += seconds;
    world_->paused += seconds;
  }
  bool may_doze() const override { return world_->may_doze; }
  std::size_t queue_length() const override { return world_->queue_length; }

  void select(const Problem& problem) override {
    world_->problems.push_back(problem.key());
    scale_ = problem.flops() / 2e9;
    held_.clear();
  }

  Result<Trial> measure(const Config& config, const Sampling& sampling) override {
    const auto spend = [&](double seconds) {
      world_->clock += seconds;
      world_->spent[world_->problems.back()] += seconds;
    };
    spend(world_->latency() + (sampling.is_cold ? world_->cold_seconds : 0));
    if (is_out_of_time()) return failure("out of time");
    Trial trial{.config = config.text(), .outcome = world_->outcome(config)};
    if (trial.outcome != Outcome::ok) trial.message = world_->error;
    if (!held_.contains(trial.config)) {
      world_->prepared.push_back(trial.config);
      spend(world_->compile_seconds);
    }
    if (sampling.hold) held_.insert(trial.config);
    while (trial.outcome == Outcome::ok && std::ssize(trial.samples) < sampling.samples) {
      trial.samples.push_back(
          scale_ *
          (sampling.is_cold ? world_->cold_shape : world_->shape)(config)*world_->slowdown(now()) *
          std::lognormal_distribution(0.0, world_->noise)(world_->random));
      spend(std::max(trial.samples.back(), Stopwatch::kBatchSeconds));
      if (trial.seconds() > sampling.cutoff) break;
    }
    return trial;
  }

 private:
  World* world_;
  double scale_ = 0;
  std::set<std::string> held_;
};

// The default of `gemm(100)` takes 1.2 ms.
inline Job gemm(int m, Index count = 1) {
  return {must(parse_problem(fmt::format("gemm m={} n=100 k=100", m))), count};
}

struct Simulation : Scratch {
  std::vector<JobReport> run(const std::vector<Job>& jobs = {gemm(100)}) {
    world.problems.clear();
    world.prepared.clear();
    DescribedDevice device(setup);
    Store store = must(Store::open(path(file), Store::Access::create));
    std::vector<DeviceUnderTest> tested_devices;
    tested_devices.push_back({&device, std::make_unique<SimulatedTester>(world)});
    return must(tune(catalog, store, std::move(tested_devices), jobs, options))[0];
  }

  std::vector<Trial> trials() const {
    return must(
        must(Store::open(path(file), Store::Access::read)).trials(setup, gemm(100).problem.key()));
  }

  Setup setup{Backend::opencl, "Simulated", "", "v1"};
  Catalog catalog = two_variants();
  World world;
  TuneOptions options{.trial_limit = 60};
  std::string file = "a.db";
};

}  // namespace hone::internal
