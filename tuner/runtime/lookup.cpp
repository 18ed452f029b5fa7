#include "tuner/runtime/lookup.hpp"

#include <algorithm>
#include <array>
#include <optional>
#include <ranges>

#include "tuner/runtime/lookup_distance.hpp"
#include "tuner/runtime/lookup_transfer.hpp"

namespace hone::internal {
namespace {

// Within this distance, little but the activation differs, so the choice needs no second opinion.
constexpr double kAlike = 0.1;

// Making a config legal is the costly step, so no more than this many are attempted.
constexpr std::size_t kMostNeighbours = 64;

// Of the choices that beat their defaults, this many of the nearest compete. The best of more is
// mostly the luckiest.
constexpr int kContenders = 2;

// For less, it isn't worth the risk of leaving the default.
constexpr double kLeastGain = 1.01;

Result<Config> legal_config(const Choice& choice, const Candidates& candidates) {
  HONE_ASSIGN(const Config config, Config::parse(choice.config));
  return candidates.check(config);
}

// This problem's own choice. Without one, `refusal` says why a stored one can't be used.
std::optional<Selection> find_own(std::span<const Choices> layers, const DeviceInfo& device,
                                  const Candidates& candidates, std::string& refusal) {
  const auto judge = [&](const Choice& choice) -> std::optional<StoredConfig> {
    Result<Config> config = legal_config(choice, candidates);
    if (!config) {
      refusal = fmt::format("; its own choice is not legal here ({})", config.status().message());
      return std::nullopt;
    }
    const Variant& variant = *candidates.find(config->variant)->variant;
    return StoredConfig{*std::move(config), choice.source_hash == variant.source_hash};
  };
  return own_choice(layers, device, candidates.problem().key(), judge);
}

// Nearest first, and among equals the later layer.
std::vector<Neighbour> neighbours(std::span<const Choices> layers, const DeviceInfo& device,
                                  const Problem& problem) {
  std::vector<Neighbour> found;
  for (const Choices& layer : std::views::reverse(layers)) {
    std::vector<std::optional<double>> apart;
    for (const Setup& setup : layer.setups()) apart.push_back(setup_distance(device, setup));
    for (const auto& [distance, place] : layer.nearest(problem, apart, kMostNeighbours)) {
      const Choices::Row& row = layer.rows()[place];
      found.push_back({distance, &layer.setup_of(row), &row.choice});
    }
  }
  std::ranges::stable_sort(found, {}, &Neighbour::distance);
  found.resize(std::min(found.size(), kMostNeighbours));
  return found;
}

std::string origin_of(const Neighbour& neighbour, const DeviceInfo& device,
                      const Problem& problem) {
  const Setup& setup = *neighbour.setup;
  const std::string& key = neighbour.choice->problem;
  std::string text = "from the choice for " + (key == problem.key() ? "this problem" : key);
  if (!setup.has_class_of(device))
    return fmt::format("{} on {} ({})", text, setup.name, setup.traits);
  if (setup.has_limits_of(device)) return text;
  return fmt::format("{} with threads limited to {} and cores to {}", text, setup.threads,
                     setup.cores);
}

Selection from_neighbours(std::span<const Choices> layers, const DeviceInfo& device,
                          const Candidates& candidates) {
  Selection best{candidates.default_config(), ChoiceSource::fallback,
                 layers.empty() ? "there is no database" : "nothing like it has been tuned"};
  const auto take = [&](Config config, const Neighbour& neighbour) {
    best = {std::move(config), ChoiceSource::nearest,
            origin_of(neighbour, device, candidates.problem()), neighbour.choice};
  };
  double bar = kLeastGain;
  int contenders = 0;
  for (const Neighbour& neighbour : neighbours(layers, device, candidates.problem())) {
    if (neighbour.distance > kFarthestChoice || contenders == kContenders) break;
    if (neighbour.choice->seconds == neighbour.choice->default_seconds) {
      if (best.choice == nullptr) take(candidates.default_config(), neighbour);
      if (neighbour.distance <= kAlike) break;
      continue;
    }
    std::optional<Prospect> prospect = carried_over(neighbour, device, candidates);
    if (!prospect) continue;
    ++contenders;
    if (prospect->gain > bar) {
      bar = prospect->gain;
      take(std::move(prospect->config), neighbour);
      if (neighbour.distance <= kAlike) break;
    } else if (best.choice == nullptr) {
      take(candidates.default_config(), neighbour);
      best.reason += ", less its changes to the default, which promise no gain here";
    }
  }
  return best;
}

}  // namespace

std::string_view to_string(ChoiceSource source) {
  constexpr std::array<std::string_view, 4> kNames{"exact", "stale", "nearest", "default"};
  return kNames[static_cast<std::size_t>(source)];
}

Selection lookup(std::span<const Choices> layers, const DeviceInfo& device,
                 const Candidates& candidates) {
  std::string refusal;
  if (std::optional<Selection> own = find_own(layers, device, candidates, refusal)) {
    return *std::move(own);
  }
  Selection selection = from_neighbours(layers, device, candidates);
  selection.reason += refusal;
  return selection;
}

std::optional<Selection> own_choice(std::span<const Choices> layers, const DeviceInfo& device,
                                    const Candidates& candidates) {
  std::string refusal;
  return find_own(layers, device, candidates, refusal);
}

std::optional<Selection> own_choice(
    std::span<const Choices> layers, const DeviceInfo& device, std::string_view key,
    const std::function<std::optional<StoredConfig>(const Choice&)>& judge) {
  std::optional<Selection> stale;
  for (const Choices& layer : std::views::reverse(layers)) {
    std::optional<Selection> exact;  // Setups that differ only in idle cores may each have one.
    const bool later_layer_has_stale = stale.has_value();
    for (const Choices::Row& row : layer.rows_of(key)) {
      const Setup& setup = layer.setup_of(row);
      const Choice& choice = row.choice;
      if (!setup.has_class_of(device) || !setup.has_limits_of(device)) continue;
      const std::optional<StoredConfig> stored = judge(choice);
      if (!stored) continue;
      if (setup.driver == device.driver && stored->is_current) {
        if (exact && exact->choice->confirmed_at > choice.confirmed_at) continue;
        exact = Selection{stored->config, ChoiceSource::exact, "tuned on this device", &choice};
        continue;
      }
      if (later_layer_has_stale || (stale && stale->choice->confirmed_at > choice.confirmed_at)) {
        continue;
      }
      stale =
          Selection{stored->config, ChoiceSource::stale,
                    setup.driver == device.driver
                        ? fmt::format("the source of {} has changed since it was tuned",
                                      stored->config.variant)
                        : fmt::format("tuned under driver {}, not {}", setup.driver, device.driver),
                    &choice};
    }
    if (exact) return exact;
  }
  return stale;
}

Result<bool> fall_back(Selection& selection, const Candidates& candidates) {
  Status failed = candidates.try_launch(selection.config);
  if (failed.ok()) return false;
  if (failed.code() != Code::failure) return failed;
  for (const Config& next : candidates.successors(selection.config)) {
    Status status = candidates.try_launch(next);
    if (status.code() == Code::unavailable) return status;
    if (!status) continue;
    selection = {next, ChoiceSource::fallback,
                 fmt::format("in place of {}, as {}", selection.config.text(), failed.message())};
    return true;
  }
  return failed;
}

Result<Prepared> prepare_selected(Selection& selection, const Candidates& candidates,
                                  const Constants& constants) {
  Result<Prepared> prepared = candidates.prepare(selection.config, constants);
  if (prepared.status().code() != Code::failure) return prepared;
  if (const Result<bool> changed = fall_back(selection, candidates); !changed || !*changed) {
    return prepared;
  }
  return candidates.prepare(selection.config, constants);
}

std::vector<Config> similar_configs(std::span<const Choices> layers, const DeviceInfo& device,
                                    const Candidates& candidates, std::size_t limit) {
  std::vector<Config> configs;
  for (const Neighbour& neighbour : neighbours(layers, device, candidates.problem())) {
    if (configs.size() == limit) break;
    std::optional<Config> config = made_legal(neighbour, device, candidates);
    if (config && std::ranges::count(configs, *config) == 0) configs.push_back(*std::move(config));
  }
  return configs;
}

}  // namespace hone::internal
