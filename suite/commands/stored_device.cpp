#include "suite/commands/stored_device.hpp"

#include <algorithm>
#include <map>

#include "tuner/runtime/lookup_distance.hpp"
#include "tuner/search/described_device.hpp"

namespace hone::internal {

StoredDevice::StoredDevice(const Catalog& catalog, std::span<const Choices> layers,
                           const Setup& setup)
    : catalog_(&catalog), layers_(layers), setup_(setup), info_(DescribedDevice(setup).info()) {}

std::vector<StoredDevice> StoredDevice::all_in(const Catalog& catalog,
                                               std::span<const Choices> layers) {
  std::map<std::tuple<Backend, std::string, std::string, int, std::string>,
           std::pair<Timestamp, const Setup*>>
      latest;
  for (const Choices& layer : layers) {
    std::vector<Timestamp> tuned_at(layer.setups().size(), -1);  // A setup may have only runs.
    for (const Choices::Row& row : layer.rows()) {
      tuned_at[row.setup] = std::max(tuned_at[row.setup], row.choice.confirmed_at);
    }
    for (std::size_t i = 0; i < tuned_at.size(); ++i) {
      const Setup& setup = layer.setups()[i];
      auto& known = latest[{setup.backend, setup.name, setup.traits, setup.threads, setup.cores}];
      if (known.second == nullptr || known.first < tuned_at[i]) known = {tuned_at[i], &setup};
    }
  }
  std::vector<StoredDevice> devices;
  devices.reserve(latest.size());
  for (const auto& [key, known] : latest) devices.push_back({catalog, layers, *known.second});
  return devices;
}

std::optional<Selection> StoredDevice::own(const std::string& key) const {
  const Result<Problem> problem = parse_problem(key, with_operators(kernels_in(*catalog_)));
  return own_choice(layers_, info_, key, [&](const Choice& choice) {
    const Result<Config> config = Config::parse(choice.config);
    StoredConfig stored{config ? *config : Config()};
    stored.is_current = !problem || std::ranges::any_of(*catalog_, [&](const Variant& variant) {
      return variant.backend == setup_.backend && variant.serves(*problem) &&
             variant.name == stored.config.variant && variant.source_hash == choice.source_hash;
    });
    return std::optional(stored);
  });
}

Selection StoredDevice::select(const Problem& problem) const {
  if (std::optional<Selection> found = own(problem.key())) return *std::move(found);
  Selection selection{.reason = "nothing like it has been tuned"};
  double least = kFarthestChoice;
  for (const Choices& layer : layers_) {
    std::vector<std::optional<double>> apart;
    for (const Setup& setup : layer.setups()) apart.push_back(setup_distance(info_, setup));
    for (const auto& [distance, place] : layer.nearest(problem, apart, 1)) {
      if (distance > least) continue;
      least = distance;
      const Choices::Row& row = layer.rows()[place];
      const Setup& setup = layer.setup_of(row);
      selection = {{},
                   ChoiceSource::nearest,
                   fmt::format("the device adapts the choice for {}{}", row.choice.problem,
                               setup.has_class_of(info_) ? "" : " on " + setup.name),
                   &row.choice};
    }
  }
  return selection;
}

std::string on_other_layout(std::span<const Choices> layers, const DeviceInfo& device,
                            const Problem& problem) {
  if (!problem.has_layout()) return "";
  const std::string_view layout =
      to_string(problem.layout() == Layout::nchw ? Layout::nhwc : Layout::nchw);
  const Result<Problem> other =
      parse_problem(fmt::format("{} layout={}", layer_of(problem.key()), layout));
  for (const Choices& layer : layers.first(other ? layers.size() : 0)) {
    for (const Choices::Row& row : layer.rows_of(other->key())) {
      if (!layer.setup_of(row).has_class_of(device)) continue;
      return fmt::format("; it was tuned in {0}, which --layout {0} shows", layout);
    }
  }
  return "";
}

}  // namespace hone::internal
