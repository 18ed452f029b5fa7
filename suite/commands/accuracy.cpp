#include "suite/commands/accuracy.hpp"

#include "kernels/graph/half_math.hpp"
#include "kernels/verify/network_operands.hpp"
#include "tuner/confirm/statistics.hpp"
#include "tuner/plans/precision.hpp"
#include "tuner/runtime/network_lookup.hpp"
#include "tuner/worker/timing.hpp"

namespace hone::internal {
namespace {

constexpr std::size_t kLeastTimingLaps = 3;
constexpr std::size_t kMostTimingLaps = 50;
constexpr double kTimingSeconds = 1;

// One plan, with any of its products in f32. The sessions that exist share their steps.
class Precisions {
 public:
  Precisions(const Graph& graph, NetworkPlan plan, CandidateCache& candidates,
             std::span<const Sample> samples, PortBuffers ports)
      : graph_(graph),
        plan_(std::move(plan)),
        candidates_(candidates),
        samples_(samples),
        ports_(std::move(ports)) {}

  Result<Session> session(const std::set<Index>& in_f32) {
    plan_.in_f32 = in_f32;
    HONE_ASSIGN(auto network,
                PreparedNetwork::make(apply_plan(graph_, plan_, candidates_), candidates_,
                                      std::bind_front(&NetworkPlan::config_for, &plan_), &shared_));
    return Session::make(std::move(network));
  }

  Status expect_outputs_of(Session& exact) {
    for (const Sample& sample : samples_) {
      HONE_ASSIGN(expected_.emplace_back(), outputs_for(exact, sample));
    }
    return {};
  }

  Result<double> error_with(const std::set<Index>& in_f32) {
    HONE_ASSIGN(Session own, session(in_f32));
    double largest = 0;
    for (std::size_t i = 0; i < samples_.size(); ++i) {
      HONE_ASSIGN(const std::vector<Bytes> outputs, outputs_for(own, samples_[i]));
      largest = std::max(largest, largest_error(graph_, outputs, expected_[i]));
    }
    return largest;
  }

  Result<std::array<double, 2>> time_in_turns(std::array<Session*, 2> sessions) const {
    std::vector<Stopwatch> watches;
    for (Session* each : sessions) {
      HONE_ASSIGN(Stopwatch watch, Stopwatch::warm(ports_.device(), [this, each] {
                    return each->run(ports_.inputs(), ports_.outputs());
                  }));
      watches.push_back(std::move(watch));
    }
    std::array<std::vector<double>, 2> laps;
    const double end = monotonic_seconds() + kTimingSeconds;
    while (laps[0].size() < kLeastTimingLaps ||
           (laps[0].size() < kMostTimingLaps && monotonic_seconds() < end)) {
      for (const int side : {0, 1}) {
        HONE_ASSIGN(laps[side].emplace_back(), watches[side].sample_after_other_work());
      }
    }
    return std::array{typical_seconds(laps[0]), typical_seconds(laps[1])};
  }

 private:
  Result<std::vector<Bytes>> outputs_for(Session& own, const Sample& sample) const {
    for (std::size_t i = 0; i < sample.size(); ++i)
      HONE_TRY(ports_.device().write(ports_.inputs()[i], sample[i]));
    return ports_.run_and_read(own);
  }

  const Graph& graph_;
  NetworkPlan plan_;
  CandidateCache& candidates_;
  std::span<const Sample> samples_;
  PortBuffers ports_;
  SharedSteps shared_;
  std::vector<std::vector<Bytes>> expected_;
};

}  // namespace

Result<Accuracy> AccuracyCheck::enforce(bool afresh) {
  Device& device = candidates_.device();
  HONE_ASSIGN(const Choices choices, store_.choices());
  HONE_ASSIGN(const ChosenPlan standing, choose_plan(graph_, candidates_, {&choices, 1}));
  NetworkPlan plan = standing.plan;
  for (const auto& [layer, selection] : standing.steps) {
    HONE_ASSIGN(const Candidates* own, candidates_.of(layer.problem));
    if (selection.config != own->default_config())
      plan.configs[layer.problem.key()] = selection.config;
  }

  const std::set<Index> products = half_math_steps(graph_);
  HONE_ASSIGN(PortBuffers ports, PortBuffers::make(graph_, device, samples_[0]));
  Precisions precisions(graph_, plan, candidates_, samples_, std::move(ports));
  HONE_ASSIGN(Session exact, precisions.session(products));
  HONE_TRY(precisions.expect_outputs_of(exact));
  HONE_ASSIGN(Session chosen, precisions.session(plan.in_f32));
  HONE_ASSIGN(double error, precisions.error_with(plan.in_f32));
  if (error > tolerance_ || (afresh && !plan.in_f32.empty())) {
    HONE_ASSIGN(chosen, precisions.session({}));
    HONE_ASSIGN(plan.in_f32,
                products_that_need_f32(products, tolerance_,
                                       std::bind_front(&Precisions::error_with, &precisions)));
    HONE_ASSIGN(chosen, precisions.session(plan.in_f32));
    HONE_ASSIGN(error, precisions.error_with(plan.in_f32));
  }

  HONE_ASSIGN(const auto seconds, precisions.time_in_turns({&chosen, &exact}));
  Accuracy accuracy{error,      tolerance_, std::ssize(samples_), std::ssize(products), {},
                    seconds[0], seconds[1]};
  for (const Index place : plan.in_f32) {
    if (!products.contains(place)) continue;
    const Step& step = graph_.steps[place];
    accuracy.in_f32.push_back(step.nodes.empty() ? step.problem.key() : step.nodes[0]);
  }
  if (plan.in_f32 == standing.plan.in_f32) return accuracy;
  HONE_ASSIGN(const ChosenPlan resolved, resolve_plan(graph_, plan, candidates_));
  HONE_TRY(store_.choose(Setup::of(device.info()), {plan_key(graph_),
                                                    plan.text(),
                                                    resolved.source_hash,
                                                    seconds[0],
                                                    seconds[0],
                                                    {},
                                                    timestamp_now()}));
  return accuracy;
}

}  // namespace hone::internal
