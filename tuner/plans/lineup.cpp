#include "tuner/plans/lineup.hpp"

#include "kernels/graph/placement.hpp"

namespace hone::internal {

Result<Lineup> Lineup::of(const Graph& optimised, const NetworkPlan& plan,
                          CandidateCache& candidates) {
  Lineup lineup{{.in_nchw = plan.in_nchw}};
  const Graph graph = apply_plan(optimised, plan, candidates, &lineup.fusions);
  for (const auto& [key, option] : lineup.fusions) {
    if (option.is_fused != option.by_rule) lineup.plan.fusions[key] = option.is_fused;
  }
  for (const Step* step : steps_that_run(graph, candidates.device().info())) {
    const std::string& key = lineup.order.emplace_back(step->problem.key());
    Entry& entry = lineup.steps[key];
    if (entry.count++ > 0) continue;
    HONE_ASSIGN(entry.candidates, candidates.of(step->problem));
    entry.config = plan.config_for(*entry.candidates);
    if (entry.config != entry.candidates->default_config()) lineup.plan.configs[key] = entry.config;
  }
  return lineup;
}

StepKeys Lineup::differences(const Lineup& other) const {
  StepKeys keys;
  for (const auto& [key, entry] : steps) {
    const auto found = other.steps.find(key);
    if (found == other.steps.end() || found->second != entry) keys.insert(key);
  }
  for (const auto& [key, entry] : other.steps) {
    if (!steps.contains(key)) keys.insert(key);
  }
  return keys;
}

StepKeys Lineup::followers_of(const StepKeys& keys) const {
  StepKeys followers;
  for (std::size_t i = 1; i < order.size(); ++i) {
    if (keys.contains(order[i - 1]) && !keys.contains(order[i])) followers.insert(order[i]);
  }
  return followers;
}

double Lineup::estimate(const StepKeys& keys) const {
  double total = 0;
  for (const std::string& key : keys) {
    const auto found = steps.find(key);
    if (found == steps.end()) continue;
    const auto& [candidates, config, count] = found->second;
    total += static_cast<double>(count) * candidates->estimate(config);
  }
  return total;
}

std::vector<double> Lineup::seconds_of(const StepKeys& keys,
                                       const std::vector<std::vector<double>>& laps) const {
  std::vector<double> totals(laps.size());
  for (std::size_t i = 0; i < order.size(); ++i) {
    if (!keys.contains(order[i])) continue;
    for (std::size_t lap = 0; lap < laps.size(); ++lap) totals[lap] += laps[lap][i];
  }
  return totals;
}

}  // namespace hone::internal
