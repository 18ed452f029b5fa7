// A unit's invented nights, and the verdicts on them.
#pragma once

#include <algorithm>
#include <random>

#include "reports/comparison.hpp"
#include "reports/networks.hpp"
#include "results/tests/scratch.hpp"

namespace hone::internal::reports {

// One unit with ten benchmarks of a millisecond. The tests alter the first.
struct Nights : Scratch {
  Nights() {
    for (int i = 0; i < 10; ++i)
      layers.push_back({gpu,
                        fmt::format("gemm m={} n=1 k=1", i + 1),
                        Purpose::tuned,
                        {"tiled x=1", "a"},
                        {},
                        1e-3});
  }

  void run(int nights = 1) {
    for (int i = 0; i < nights; ++i) {
      std::vector<Measurement> measured = layers;
      for (const Purpose purpose : {Purpose::compute, Purpose::cache, Purpose::memory})
        measured.push_back({gpu, "flatten input=1x1", purpose, {}, {}, 1e-3});
      if (!steps.empty())
        measured.push_back({gpu, "flatten input=1x1", Purpose::handover, {}, {}, handover});
      for (Measurement& each : measured) {
        each.setup = gpu;
        each.seconds *= machine * std::lognormal_distribution(0.0, noise)(random);
      }
      if (!steps.empty()) measured.push_back(network());
      tonight.started_at += Timestamp{86400} * 1'000'000;
      ++count;
      tonight.label = label.empty() ? fmt::format("n{}", count) : label;
      require_ok(store.record(tonight, std::span(measured).first(
                                           tonight.state == RunState::dead ? 0 : measured.size())));
    }
  }

  const Comparison& judge() {
    history.emplace(must(store.history()));
    comparison = must(compare(*history, options));
    require_ok(describe_networks(store, limits, comparison));
    return comparison;
  }

  // Ten steps of a millisecond.
  void add_network() {
    for (int i = 0; i < 10; ++i)
      steps.push_back({fmt::format("gemm m=1 n={} k=1", i + 2),
                       1,
                       "tiled x=1",
                       "a",
                       {fmt::format("node{}", i)}});
    step_seconds.assign(10, 1e-3);
  }

  Measurement network() {
    Measurement whole{gpu, "network/net", Purpose::tuned, subject_of(structure, steps)};
    NetworkRecord& record = whole.network.emplace(
        NetworkRecord{.steps = std::make_shared<std::vector<MeasuredStep>>(steps)});
    for (std::size_t i = 0; i < steps.size(); ++i) {
      record.step_seconds.push_back(step_seconds[i] *
                                    std::lognormal_distribution(0.0, 0.02)(random));
      whole.seconds += record.step_seconds[i] * static_cast<double>(steps[i].count);
    }
    record.median_seconds = whole.seconds;
    return whole;
  }

  const Finding& net() {
    return *std::ranges::find(judge().findings, "network/net", &Finding::problem);
  }

  const Finding& first() {
    judge();
    const auto found =
        std::ranges::find(comparison.findings, "gemm m=1 n=1 k=1", &Finding::problem);
    BOOST_REQUIRE(found != comparison.findings.end());
    return *found;
  }

  void expect(Verdict verdict, Cause cause, Code code) {
    const Finding& finding = first();
    BOOST_CHECK_EQUAL(to_string(finding.verdict), to_string(verdict));
    BOOST_CHECK_EQUAL(to_string(finding.cause), to_string(cause));
    BOOST_CHECK_EQUAL(static_cast<int>(comparison.code()), static_cast<int>(code));
  }

  void accept() {
    const Finding& finding = first();
    require_ok(store.accept(std::vector{std::pair(finding.series, finding.point)}));
  }

  Store store = must(Store::open(path("a.db"), Store::Access::create));
  Setup gpu{Backend::opencl, "GPU", "", "r1"};
  Run tonight{.unit = "phone", .state = RunState::finished};
  std::string label;
  std::vector<Measurement> layers;
  std::vector<MeasuredStep> steps;
  std::vector<double> step_seconds;
  std::string structure = "one";
  double handover = 1e-5;
  std::vector<TimeLimit> limits;
  double noise = 0.01;
  double machine = 1;
  int count = 0;
  std::mt19937 random{1};

  CompareOptions options;
  std::optional<History> history;
  Comparison comparison;
};

inline bool holds(const std::string& text, const std::string& words) {
  return text.find(words) != std::string::npos;
}

}  // namespace hone::internal::reports
