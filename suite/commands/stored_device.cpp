#include "suite/commands/stored_device.hpp"

#include <algorithm>
#include <map>
#include <ranges>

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
  const Result<Problem> problem = parse_problem(key);
  std::optional<Selection> stale;
  for (const Choices& layer : std::views::reverse(layers_)) {
    const bool later_layer_has_stale = stale.has_value();
    for (const Choices::Row& row : layer.rows_of(key)) {
      const Setup& setup = layer.setup_of(row);
      if (!setup.has_class_of(info_) || !setup.has_limits_of(info_)) continue;
      const Result<Config> config = Config::parse(row.choice.config);
      Selection found{config ? *config : Config(), ChoiceSource::exact, "tuned on this device",
                      &row.choice};
      const auto is_its_source = [&](const Variant& variant) {
        return variant.backend == setup.backend && variant.serves(*problem) &&
               variant.name == found.config.variant &&
               variant.source_hash == row.choice.source_hash;
      };
      if (setup.driver != setup_.driver) {
        found.reason = fmt::format("tuned under driver {}, not {}", setup.driver, setup_.driver);
      } else if (problem && std::ranges::none_of(*catalog_, is_its_source)) {
        found.reason =
            fmt::format("the source of {} has changed since it was tuned", found.config.variant);
      } else {
        return found;
      }
      found.source = ChoiceSource::stale;
      if (!stale ||
          (!later_layer_has_stale && stale->choice->confirmed_at < row.choice.confirmed_at)) {
        stale = std::move(found);
      }
    }
  }
  return stale;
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
