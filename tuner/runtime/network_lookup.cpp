#include "tuner/runtime/network_lookup.hpp"

#include <algorithm>
#include <ranges>
#include <unordered_map>

#include "kernels/graph/half_math.hpp"

namespace hone::internal {
namespace {

struct PlannedGraph {
  Graph graph;
  ChosenPlan chosen;
};

class PlanLookup {
 public:
  PlanLookup(const Graph& optimised, CandidateCache& candidates, std::span<const Choices> layers)
      : optimised_(optimised),
        candidates_(candidates),
        device_(candidates.device().info()),
        layers_(layers) {}

  Result<PlannedGraph> resolve(const NetworkPlan& plan) const {
    return with_steps(plan, [&](const Candidates& own) { return Selection{plan.config_for(own)}; });
  }

  Result<PlannedGraph> by_rule(std::string reason) const {
    HONE_ASSIGN(PlannedGraph ruled,
                with_steps({.in_f32 = known_to_need_f32()},
                           [&](const Candidates& own) { return lookup(layers_, device_, own); }));
    ruled.chosen.reason = std::move(reason);
    return ruled;
  }

  // An exact plan, then a stale one, then the rule's. Among equals the later layer wins.
  Result<PlannedGraph> choose() const {
    if (layers_.empty()) return by_rule("there is no database");
    const std::string key = plan_key(optimised_);
    std::optional<PlannedGraph> stale;
    std::string reason = "no plan has been tuned for it here";
    for (const Choices& layer : std::views::reverse(layers_)) {
      const bool later_layer_has_stale = stale.has_value();
      for (const Choices::Row& row : layer.rows_of(key)) {
        const Setup& setup = layer.setup_of(row);
        if (!setup.has_class_of(device_) || !setup.has_limits_of(device_)) continue;
        Result<PlannedGraph> own = stored(setup, row.choice);
        if (!own) {
          reason = fmt::format("its own plan can't run here ({})", own.status().message());
        } else if (own->chosen.source == ChoiceSource::exact) {
          return own;
        } else if (!stale || (!later_layer_has_stale &&
                              stale->chosen.choice->confirmed_at < row.choice.confirmed_at)) {
          stale = *std::move(own);
        }
      }
    }
    if (stale) return *std::move(stale);
    return by_rule(std::move(reason));
  }

 private:
  // What was too inaccurate in f16 on any device is not tried on another.
  std::set<Index> known_to_need_f32() const {
    std::set<Index> places;
    if (half_math_steps(optimised_).empty()) return places;
    const std::string key = plan_key(optimised_);
    for (const Choices& layer : layers_) {
      for (const Choices::Row& row : layer.rows_of(key))
        places.merge(NetworkPlan::parse(row.choice.config).in_f32);
    }
    return places;
  }

  Result<PlannedGraph> with_steps(const NetworkPlan& plan,
                                  const std::function<Selection(const Candidates&)>& select) const {
    PlannedGraph result{apply_plan(optimised_, plan, candidates_), {plan}};
    std::string sources;
    for (Layer& layer : problems_that_run(result.graph, device_)) {
      HONE_ASSIGN(const Candidates* own, candidates_.of(layer.problem));
      Selection selection = select(*own);
      sources +=
          fmt::format("{} {} {} {}\n", layer.problem.key(), layer.count, selection.config.text(),
                      own->find(selection.config.variant)->variant->source_hash);
      result.chosen.steps.push_back({std::move(layer), std::move(selection)});
    }
    result.chosen.source_hash = digest_of(sources);
    return result;
  }

  Result<PlannedGraph> stored(const Setup& setup, const Choice& choice) const {
    HONE_ASSIGN(PlannedGraph result, resolve(NetworkPlan::parse(choice.config)));
    ChosenPlan& chosen = result.chosen;
    chosen.choice = &choice;
    chosen.source = ChoiceSource::stale;
    if (setup.driver != device_.driver) {
      chosen.reason = fmt::format("tuned under driver {}, not {}", setup.driver, device_.driver);
    } else if (chosen.source_hash != choice.source_hash) {
      chosen.reason = "its steps or their sources have changed since it was tuned";
    } else {
      chosen.source = ChoiceSource::exact;
      chosen.reason = "tuned on this device";
    }
    for (auto& [layer, selection] : chosen.steps) {
      HONE_ASSIGN(const Candidates* own, candidates_.of(layer.problem));
      std::optional<Selection> alone = own_choice(layers_, device_, *own);
      // A stale plan yields to a step that has been tuned since.
      if (alone && alone->source < chosen.source &&
          alone->choice->confirmed_at > choice.confirmed_at) {
        selection = *std::move(alone);
        continue;
      }
      selection.source = chosen.source;
      selection.reason = "the network's plan";
      if (alone && alone->config == selection.config) {
        selection.choice = alone->choice;
      } else if (alone) {
        selection.reason += ", over the choice for this layer alone";
      }
    }
    return result;
  }

  const Graph& optimised_;
  CandidateCache& candidates_;
  const DeviceInfo& device_;
  std::span<const Choices> layers_;
};

Result<ChosenNetwork> prepare_planned(Result<PlannedGraph> planned, CandidateCache& candidates) {
  HONE_TRY(planned.status());
  std::unordered_map<std::string_view, const Config*> configs;
  for (const auto& [layer, selection] : planned->chosen.steps) {
    configs[layer.problem.key()] = &selection.config;
  }
  const auto prepare = [&] {
    return PreparedNetwork::make(planned->graph, candidates, [&](const Candidates& own) {
      return *configs.at(own.problem().key());
    });
  };
  auto prepared = prepare();
  if (prepared.status().code() == Code::failure) {
    bool has_changed = false;
    for (auto& [layer, selection] : planned->chosen.steps) {
      const Result<bool> changed = fall_back(selection, **candidates.of(layer.problem));
      if (!changed) return prepared.status();
      has_changed = has_changed || *changed;
    }
    if (has_changed) prepared = prepare();
  }
  HONE_TRY(prepared.status());
  return ChosenNetwork{*std::move(prepared), std::move(planned->chosen)};
}

}  // namespace

std::string plan_key(const Graph& optimised) {
  return fmt::format("{}{}", kPlanPrefix, digest_of(structure_of(optimised)));
}

std::vector<Layer> problems_that_run(const Graph& graph, const DeviceInfo& device) {
  std::vector<Layer> layers;
  std::unordered_map<std::string_view, std::size_t> places;
  for (const Step* step : steps_that_run(graph, device)) {
    const auto [known, is_new] = places.emplace(step->problem.key(), layers.size());
    if (is_new) layers.push_back({step->problem, 0, true});
    ++layers[known->second].count;
  }
  return layers;
}

Result<ChosenPlan> resolve_plan(const Graph& optimised, const NetworkPlan& plan,
                                CandidateCache& candidates) {
  HONE_ASSIGN(PlannedGraph planned, PlanLookup(optimised, candidates, {}).resolve(plan));
  return std::move(planned.chosen);
}

Result<ChosenPlan> choose_plan(const Graph& optimised, CandidateCache& candidates,
                               std::span<const Choices> layers) {
  HONE_ASSIGN(PlannedGraph planned, PlanLookup(optimised, candidates, layers).choose());
  return std::move(planned.chosen);
}

Result<ChosenNetwork> prepare_network(const Graph& optimised, const Catalog& catalog,
                                      Device& device, std::span<const Choices> layers) {
  CandidateCache candidates(catalog, device);
  const PlanLookup plans(optimised, candidates, layers);
  Result<PlannedGraph> planned = plans.choose();
  const bool is_stored = planned && planned->chosen.choice != nullptr;
  Result<ChosenNetwork> network = prepare_planned(std::move(planned), candidates);
  if (network || !is_stored) return network;
  return prepare_planned(
      plans.by_rule(fmt::format("its own plan can't be prepared ({})", network.status().message())),
      candidates);
}

std::vector<Choices> layered_under(const Choices& packaged, std::span<const Choices> layers) {
  std::vector<Choices> all;
  if (!packaged.rows().empty()) all.push_back(packaged);
  all.insert(all.end(), layers.begin(), layers.end());
  return all;
}

}  // namespace hone::internal
