#include "tuner/runtime/network_lookup.hpp"

#include <unordered_map>

namespace hone::internal {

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

Result<std::vector<ChosenStep>> choose_steps(const Graph& graph, const Catalog& catalog,
                                             Device& device, std::span<const Choices> layers) {
  std::vector<ChosenStep> steps;
  for (Layer& layer : problems_that_run(graph, device.info())) {
    HONE_ASSIGN(const Candidates candidates, Candidates::of(catalog, layer.problem, device));
    steps.push_back({std::move(layer), lookup(layers, device.info(), candidates)});
  }
  return steps;
}

Result<ChosenNetwork> prepare_network(const Graph& graph, const Catalog& catalog, Device& device,
                                      std::span<const Choices> layers) {
  std::unordered_map<std::string, Selection> selections;
  const Chooser choose = [&](const Candidates& candidates) {
    Selection& selection = selections[candidates.problem().key()];
    selection = lookup(layers, device.info(), candidates);
    return selection.config;
  };
  ChosenNetwork network;
  HONE_ASSIGN(network.prepared, PreparedNetwork::make(graph, catalog, device, choose));
  for (Layer& layer : problems_that_run(graph, device.info())) {
    Selection& selection = selections[layer.problem.key()];
    network.steps.push_back({std::move(layer), std::move(selection)});
  }
  return network;
}

std::vector<Choices> layered_under(const Choices& packaged, std::span<const Choices> layers) {
  std::vector<Choices> all;
  if (!packaged.rows().empty()) all.push_back(packaged);
  all.insert(all.end(), layers.begin(), layers.end());
  return all;
}

}  // namespace hone::internal
