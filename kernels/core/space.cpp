#include "kernels/core/space.hpp"

#include <algorithm>
#include <cmath>
#include <limits>
#include <random>
#include <set>

#include "kernels/core/text.hpp"

namespace hone::internal {
namespace {

// Numbers are compared by their ratio. Another word is as far as a doubling.
double distance(const Value& a, const Value& b) {
  if (!a.is_number() || !b.is_number()) return a == b ? 0 : 1;
  const auto size = [](Index number) { return std::max(static_cast<double>(number), 0.5); };
  return std::abs(std::log2(size(a.number) / size(b.number)));
}

}  // namespace

Space Space::none(std::string reason) {
  Space space;
  space.refusal_ = std::move(reason);
  return space;
}

Space& Space::axis(std::string name, std::vector<Value> values, std::optional<Value> preferred) {
  if (values.empty()) {
    refusal_ = fmt::format("no value of {} fits", name);
    return *this;
  }
  const Value aim = preferred ? *std::move(preferred) : values[0];
  Value closest = std::ranges::min(values, {}, [&](const Value& v) { return distance(v, aim); });
  axes_.push_back({std::move(name), std::move(values), std::move(closest)});
  return *this;
}

Space& Space::launch_axis(std::string name, std::vector<Value> values,
                          std::optional<Value> preferred) {
  axis(std::move(name), std::move(values), std::move(preferred));
  if (!refusal_) axes_.back().is_launch = true;
  return *this;
}

Space& Space::require(std::string reason, Predicate holds) {
  constraints_.push_back({std::move(reason), std::move(holds)});
  return *this;
}

Space& Space::footprint(std::function<Footprint(const Config&)> bytes) {
  footprint_ = std::move(bytes);
  return *this;
}

Space& Space::estimate(std::function<double(const Config&)> seconds) {
  estimate_ = std::move(seconds);
  return *this;
}

Space& Space::reads_residual(bool does) {
  reads_residual_ = does;
  return *this;
}

Space& Space::works_within(bool does) {
  works_within_ = does;
  return *this;
}

Space& Space::spreads(bool does) {
  spreads_ = does;
  return *this;
}

Footprint Space::footprint_of(const Config& config) const {
  return footprint_ ? footprint_(config) : Footprint{};
}

Config Space::preferred_config(const std::string& variant) const {
  Config config{.variant = variant};
  for (const Axis& axis : axes_) config.parameters.push_back({axis.name, axis.preferred});
  return config;
}

const Space::Constraint* Space::broken_by(const Config& config) const {
  for (const Constraint& constraint : constraints_) {
    if (!constraint.holds(config)) return &constraint;
  }
  return nullptr;
}

Result<Config> Space::check(const Config& config) const {
  if (refusal_) return bad_input("{}", *refusal_);
  Config complete = preferred_config(config.variant);
  for (const auto& [name, value] : config.parameters) {
    const auto axis = std::ranges::find(axes_, name, &Axis::name);
    if (axis == axes_.end()) {
      std::vector<std::string> names(axes_.size());
      std::ranges::transform(axes_, names.begin(), &Axis::name);
      return bad_input("unknown parameter {}; it takes {}", quote(name), join(names, ", "));
    }
    if (std::ranges::find(axis->values, value) == axis->values.end()) {
      std::vector<std::string> texts(axis->values.size());
      std::ranges::transform(axis->values, texts.begin(), &Value::text);
      return bad_input("{} {} is not one of {}", name, quote(value.text()), join(texts, ", "));
    }
    complete.parameters[axis - axes_.begin()].value = value;
  }
  if (const Constraint* broken = broken_by(complete)) return bad_input("{}", broken->reason);
  return complete;
}

std::optional<Config> Space::closest(const Config& config) const {
  if (refusal_) return std::nullopt;
  // Branch and bound, with each axis's values in order of their distance.
  std::vector<std::vector<std::pair<double, const Value*>>> options;
  for (const Axis& axis : axes_) {
    const Value* given = config.find(axis.name);
    // Giving up threads costs far more than any other change that would mend a config.
    const double weight = (given != nullptr ? 2 : 1) * (axis.name == "threads" ? 8 : 1);
    auto& ranked = options.emplace_back();
    for (const Value& value : axis.values) {
      ranked.emplace_back(weight * distance(value, given != nullptr ? *given : axis.preferred),
                          &value);
    }
    std::ranges::sort(ranked);
    const double least = ranked[0].first;
    for (auto& option : ranked) option.first -= least;
  }
  Config trial = preferred_config(config.variant);
  std::optional<Config> best;
  double best_cost = std::numeric_limits<double>::infinity();
  double visits = 0;
  const std::function<void(std::size_t, double)> descend = [&](std::size_t depth, double cost) {
    if (depth == axes_.size()) {
      ++visits;
      if (broken_by(trial) != nullptr) return;
      best = trial;
      best_cost = cost;
      return;
    }
    for (const auto& [step, value] : options[depth]) {
      if (cost + step >= best_cost || visits >= kMostListed) break;
      trial.parameters[depth].value = *value;
      descend(depth + 1, cost + step);
    }
  };
  descend(0, 0);
  if (best || !is_sampled()) return best;
  for (Config& each : sample(config.variant)) {
    double cost = 0;
    for (std::size_t i = 0; i < axes_.size(); ++i) {
      const auto is_own = [&](const auto& option) {
        return *option.second == each.parameters[i].value;
      };
      cost += std::ranges::find_if(options[i], is_own)->first;
    }
    if (cost >= best_cost) continue;
    best = std::move(each);
    best_cost = cost;
  }
  return best;
}

double Space::combinations() const {
  double count = 1;
  for (const Axis& axis : axes_) count *= static_cast<double>(axis.values.size());
  return count;
}

std::vector<Config> Space::sample(const std::string& variant) const {
  constexpr Index kMostDraws = 2'000'000;
  std::mt19937_64 random(1);
  std::vector<Config> legal;
  std::set<std::string> known;
  Config trial = preferred_config(variant);
  for (Index draw = 0; draw < kMostDraws && legal.size() < kSampleSize; ++draw) {
    for (std::size_t i = 0; i < axes_.size(); ++i) {
      trial.parameters[i].value = axes_[i].values[random() % axes_[i].values.size()];
    }
    if (broken_by(trial) == nullptr && known.insert(trial.text()).second) legal.push_back(trial);
  }
  return legal;
}

std::vector<Config> Space::configs(const std::string& variant) const {
  std::vector<Config> legal;
  if (refusal_) return legal;
  if (is_sampled()) return sample(variant);
  Config trial = preferred_config(variant);
  const std::function<void(std::size_t)> descend = [&](std::size_t depth) {
    if (depth == axes_.size()) {
      if (broken_by(trial) == nullptr) legal.push_back(trial);
      return;
    }
    for (const Value& value : axes_[depth].values) {
      trial.parameters[depth].value = value;
      descend(depth + 1);
    }
  };
  descend(0);
  return legal;
}

std::vector<Value> up_to(Index extent, const std::vector<Index>& values) {
  std::vector<Value> kept;
  for (const Index value : values) {
    kept.emplace_back(value);
    if (value >= extent) break;
  }
  return kept;
}

}  // namespace hone::internal
