#include "tuner/runtime/lookup_transfer.hpp"

#include <algorithm>
#include <cmath>

#include "kernels/core/syntax.hpp"

namespace hone::internal {
namespace {

// For each unit of distance. Left-out layers did about equally well with anything from 0.6 to 1.
constexpr double kFading = 0.6;

// The gain of a choice whose default didn't work, since this problem's may not either.
constexpr double kGainOverFailure = 100;

std::optional<Config> closest(Config config, const Setup& origin, const DeviceInfo& device,
                              const Candidates& candidates) {
  // A choice that took all of a lower limit says nothing against more threads.
  if (origin.threads < device.threads && config.number("threads") == origin.threads) {
    std::erase_if(config.parameters, [](const auto& each) { return each.name == "threads"; });
  }
  return candidates.closest(config);
}

// The gain of a legal config over its problem's default, as the estimates have it.
double modelled_gain(const Candidates& candidates, const Config& config) {
  return candidates.estimate(candidates.default_config()) / candidates.estimate(config);
}

}  // namespace

std::optional<Config> made_legal(const Neighbour& neighbour, const DeviceInfo& device,
                                 const Candidates& candidates) {
  Result<Config> stored = Config::parse(neighbour.choice->config);
  return stored ? closest(*std::move(stored), *neighbour.setup, device, candidates) : std::nullopt;
}

std::optional<Prospect> carried_over(const Neighbour& neighbour, const DeviceInfo& device,
                                     const Candidates& candidates) {
  const Choice& choice = *neighbour.choice;
  Result<Config> changes = Config::parse(choice.config);
  const Result<Problem> problem =
      parse_problem(choice.problem, {.operators = {&candidates.problem().op()}});
  const Candidates::Entry* entry = changes ? candidates.find(changes->variant) : nullptr;
  if (!problem || entry == nullptr || entry->space.refusal()) return std::nullopt;

  double surprise =
      choice.default_seconds > 0 ? choice.default_seconds / choice.seconds : kGainOverFailure;
  const Result<Candidates> there = candidates.for_problem(*problem);
  if (const std::optional<Config> chosen = there ? there->closest(*changes) : std::nullopt) {
    surprise /= modelled_gain(*there, *chosen);
    const Config untuned = there->closest({.variant = chosen->variant}).value_or(*chosen);
    std::erase_if(changes->parameters, [&](const Config::Parameter& each) {
      return std::ranges::count(untuned.parameters, each) > 0;
    });
  }
  std::optional<Config> config = closest(*std::move(changes), *neighbour.setup, device, candidates);
  if (!config) return std::nullopt;
  const double gain = modelled_gain(candidates, *config) *
                      std::pow(surprise, std::exp(-kFading * neighbour.distance));
  return Prospect{*std::move(config), gain};
}

}  // namespace hone::internal
