#include "tuner/plans/step_list.hpp"

#include "kernels/graph/placement.hpp"

namespace hone::internal {

Result<StepList> StepList::of(const Graph& optimised, const NetworkPlan& plan,
                              CandidateCache& candidates) {
  StepList list{{.in_nchw = plan.in_nchw, .in_f32 = plan.in_f32}};
  const Graph graph = apply_plan(optimised, plan, candidates, &list.fusions);
  for (const auto& [key, option] : list.fusions) {
    if (option.is_fused != option.by_rule) list.plan.fusions[key] = option.is_fused;
  }
  for (const Step* step : steps_that_run(graph, candidates.device().info())) {
    const std::string& key = list.order.emplace_back(step->problem.key());
    Entry& entry = list.steps[key];
    entry.places.push_back(list.order.size() - 1);
    if (entry.places.size() > 1) continue;
    HONE_ASSIGN(entry.candidates, candidates.of(step->problem));
    entry.config = plan.config_for(*entry.candidates);
    if (entry.config != entry.candidates->default_config()) list.plan.configs[key] = entry.config;
  }
  return list;
}

StepKeys StepList::differences(const StepList& other) const {
  StepKeys keys;
  for (const auto& [key, entry] : steps) {
    const auto found = other.steps.find(key);
    if (found == other.steps.end() || found->second.config != entry.config ||
        found->second.count() != entry.count()) {
      keys.insert(key);
    }
  }
  for (const auto& [key, entry] : other.steps) {
    if (!steps.contains(key)) keys.insert(key);
  }
  return keys;
}

std::vector<std::size_t> StepList::places_of(const StepKeys& keys) const {
  std::vector<std::size_t> places;
  for (const std::string& key : keys) {
    const auto found = steps.find(key);
    if (found == steps.end()) continue;
    places.insert(places.end(), found->second.places.begin(), found->second.places.end());
  }
  return places;
}

StepKeys StepList::followers_of(const StepKeys& keys) const {
  StepKeys followers;
  for (const std::size_t place : places_of(keys)) {
    if (place + 1 < order.size() && !keys.contains(order[place + 1]))
      followers.insert(order[place + 1]);
  }
  return followers;
}

double StepList::estimate(const StepKeys& keys) const {
  double total = 0;
  for (const std::string& key : keys) {
    const auto found = steps.find(key);
    if (found == steps.end()) continue;
    const Entry& step = found->second;
    total += step.count() * step.candidates->estimate(step.config);
  }
  return total;
}

std::vector<double> StepList::seconds_of(const StepKeys& keys,
                                         const std::vector<std::vector<double>>& laps) const {
  std::vector<double> totals(laps.size());
  for (const std::size_t place : places_of(keys)) {
    for (std::size_t lap = 0; lap < laps.size(); ++lap) totals[lap] += laps[lap][place];
  }
  return totals;
}

}  // namespace hone::internal
