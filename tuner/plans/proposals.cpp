#include "tuner/plans/proposals.hpp"

#include <algorithm>

#include "kernels/graph/passes.hpp"
#include "tuner/runtime/lookup.hpp"
#include "tuner/search/trial_log.hpp"

namespace hone::internal {
namespace {

constexpr std::size_t kBestTrials = 4;

// One slow step makes the race long for all the others, so a config that should take this many
// times the leader's time isn't run.
constexpr double kHopeless = 3;
constexpr int kMostPassedOver = 8;  // In one race, before one is run all the same.

}  // namespace

NetworkPlan with_change(NetworkPlan plan, const NetworkPlan& change) {
  for (const auto& [key, fuses] : change.fusions) plan.fusions[key] = fuses;
  for (const auto& [key, config] : change.configs) plan.configs[key] = config;
  for (const Index place : change.in_nchw) {
    if (plan.in_nchw.erase(place) == 0) plan.in_nchw.insert(place);
  }
  return plan;
}

std::vector<NetworkPlan> option_changes(const Graph& optimised, const StepList& leader) {
  std::vector<NetworkPlan> changes;
  for (const auto& [key, option] : leader.fusions) {
    changes.emplace_back().fusions[key] = !option.is_fused;
  }
  std::map<std::string_view, std::size_t> places;
  NetworkPlan all;
  for (Index place = 0; place < std::ssize(optimised.steps); ++place) {
    const Step& step = optimised.steps[place];
    if (!takes_a_layout(step)) continue;
    const auto [known, is_new] = places.emplace(step.problem.key(), changes.size());
    if (is_new) changes.emplace_back();
    changes[known->second].in_nchw.insert(place);
    if (!leader.plan.in_nchw.contains(place)) all.in_nchw.insert(place);
  }
  if (places.size() > 1 && !all.in_nchw.empty()) changes.push_back(std::move(all));
  return changes;
}

Result<StepProposals> StepProposals::make(const PlanTask& task, const Choices& choices,
                                          const PlanLog& log, const StepList::Entry& leading,
                                          double seconds) {
  const Candidates& candidates = *leading.candidates;
  StepProposals step(candidates, log, seconds);
  TrialLog alone(*task.store, candidates, task.options->strategy, 0);
  HONE_TRY(alone.read());
  step.openings_.push_back(lookup({&choices, 1}, task.device(), candidates).config);
  const std::vector<const TrialLog::Entry*> ranking = alone.ranking();
  for (const auto* entry : std::span(ranking).first(std::min(ranking.size(), kBestTrials))) {
    if (entry->seconds < kFinalistMargin * alone.best()) step.openings_.push_back(entry->config);
  }
  step.openings_.push_back(candidates.default_config());
  step.add_thread_counts(leading.config);
  std::erase_if(step.openings_, [&](const Config& config) { return alone.has_failed(config); });
  if (task.options->strategy != "guided") return step;

  step.guided_ =
      make_strategy("guided", candidates,
                    similar_configs({&choices, 1}, task.device(), candidates, kSimilarConfigs),
                    task.options->seed);
  const TrialLog::Entry* own = alone.find(leading.config);
  const double unit = own != nullptr && own->outcome == Outcome::ok ? own->seconds : alone.best();
  for (const auto& [text, entry] : alone.entries()) {
    step.guided_->observe(entry.config,
                          entry.outcome == Outcome::ok ? entry.seconds / unit : kForever);
  }
  step.guided_->observe(leading.config, 1);
  return step;
}

// Threads are handed work faster in a network, where they never sleep, but the step after may then
// find its input in another core's cache.
void StepProposals::add_thread_counts(const Config& config) {
  const std::vector<Axis>& axes = candidates_->find(config.variant)->space.axes();
  const auto axis = std::ranges::find(axes, "threads", &Axis::name);
  if (axis == axes.end()) return;
  const auto own = std::ranges::find(axis->values, *config.find("threads")) - axis->values.begin();
  for (const auto place : {own + 1, own - 1}) {
    if (place < 0 || place >= std::ssize(axis->values)) continue;
    Config other = config;
    other.parameters[axis - axes.begin()].value = axis->values[place];
    if (std::optional<Config> legal = candidates_->closest(other)) openings_.push_back(*legal);
  }
}

std::optional<Config> StepProposals::next(const Config& leading) {
  if (has_openings()) {
    Config config = std::move(openings_.front());
    openings_.pop_front();
    return config;
  }
  for (int passed_over = 0; guided_ != nullptr; ++passed_over) {
    std::optional<Config> config = guided_->propose();
    if (!config) break;
    const double ratio = candidates_->estimate(*config) / candidates_->estimate(leading);
    if (ratio < kHopeless || passed_over == kMostPassedOver) return config;
    observe(*config, 1 / ratio);
  }
  guided_.reset();
  return std::nullopt;
}

std::optional<NetworkPlan> StepProposals::propose(const Config& leading) {
  while (const std::optional<Config> config = next(leading)) {
    if (*config == leading) continue;
    NetworkPlan change{.configs = {{candidates_->problem().key(), *config}}};
    const std::optional<double> seconds = log_->seconds_of(change);
    if (!seconds) return change;
    if (guided_ != nullptr) guided_->observe(*config, *seconds / first_seconds_);
  }
  return std::nullopt;
}

void StepProposals::observe(const Config& config, double gain) {
  if (guided_ != nullptr) guided_->observe(config, gain > 0 ? leading_share_ / gain : kForever);
}

void StepProposals::promote(const Config& config, double gain) {
  observe(config, gain);
  leading_share_ /= gain;
  add_thread_counts(config);
}

}  // namespace hone::internal
