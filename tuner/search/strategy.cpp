#include "tuner/search/strategy.hpp"

#include <algorithm>
#include <random>
#include <set>

#include "tuner/search/guided.hpp"

namespace hone::internal {
namespace {

class InOrder final : public Strategy {
 public:
  explicit InOrder(std::vector<Config> configs) : configs_(std::move(configs)) {}

  std::optional<Config> propose() override {
    while (next_ < configs_.size()) {
      if (const Config& config = configs_[next_++]; seen_.insert(config.text()).second) {
        return config;
      }
    }
    return std::nullopt;
  }

  void observe(const Config& config, double /*seconds*/) override { seen_.insert(config.text()); }

  std::optional<Index> remaining() const override {
    return std::ssize(configs_) - static_cast<Index>(next_);
  }

 private:
  std::vector<Config> configs_;
  std::size_t next_ = 0;
  std::set<std::string> seen_;
};

std::vector<Config> launch_configs(const Candidates& candidates) {
  const Config& start = candidates.default_config();
  const Space& space = candidates.find(start.variant)->space;
  std::vector<Config> configs{start};
  for (std::size_t i = 0; i < space.axes().size(); ++i) {
    if (!space.axes()[i].is_launch) continue;
    std::vector<Config> wider;
    for (Config& config : configs) {
      for (const Value& value : space.axes()[i].values) {
        config.parameters[i].value = value;
        wider.push_back(config);
      }
    }
    configs = std::move(wider);
  }
  std::erase_if(configs, [&](const Config& config) { return !space.check(config).ok(); });
  return configs;
}

}  // namespace

std::unique_ptr<Strategy> make_strategy(std::string_view name, const Candidates& candidates,
                                        const std::vector<Config>& similar, std::uint64_t seed) {
  if (name == "guided") return make_guided_strategy(candidates, similar, seed);
  // Shuffled, a search that its budget cuts short has still seen a fair sample.
  std::vector<Config> configs = name == "launch" ? launch_configs(candidates) : candidates.all();
  std::ranges::shuffle(configs, std::mt19937_64(seed));
  if (name == "exhaustive") {
    const std::vector<Config> defaults = variant_defaults(candidates);
    configs.insert(configs.begin(), defaults.begin(), defaults.end());
  }
  return std::make_unique<InOrder>(std::move(configs));
}

std::vector<Config> variant_defaults(const Candidates& candidates) {
  std::vector<Config> configs;
  for (const Candidates::Entry& entry : candidates.entries()) {
    if (std::optional<Config> config = entry.space.closest({.variant = entry.variant->name})) {
      configs.push_back(*std::move(config));
    }
  }
  return configs;
}

}  // namespace hone::internal
