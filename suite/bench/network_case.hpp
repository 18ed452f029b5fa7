// A whole network as a benchmark.
#pragma once

#include "suite/bench/harness.hpp"
#include "suite/bench/network_reference.hpp"
#include "suite/bench/network_samples.hpp"
#include "tuner/runtime/network_lookup.hpp"

namespace hone::internal {

// All of these outlive the benchmarks.
struct NetworkSubject {
  const Graph* graph;  // From optimise().
  const Catalog* catalog;
  Device* device;
  std::span<const Choices> layers;
  NetworkReference* reference;
  bool is_checked;
  NetworkSamples* samples = nullptr;  // Optional.
};

// `steps` are those that choose_plan() gives for the subject.
BenchmarkCase network_case(std::string name, const NetworkSubject& subject,
                           std::span<const ChosenStep> steps);

}  // namespace hone::internal
