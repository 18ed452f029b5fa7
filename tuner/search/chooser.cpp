#include "tuner/search/chooser.hpp"

#include <algorithm>

namespace hone::internal {

// The configs near enough to the best, fastest first.
std::vector<Config> Chooser::finalists() const {
  std::vector<const TrialLog::Entry*> ranking = log.ranking();
  std::ranges::stable_sort(ranking, {},
                           [&](const TrialLog::Entry* each) { return drift.adjusted(*each); });
  std::vector<Config> configs;
  for (const TrialLog::Entry* entry : ranking) {
    if (drift.adjusted(*entry) > kFinalistMargin * drift.adjusted(*ranking[0])) break;
    configs.push_back(entry->config);
  }
  return configs;
}

ConfirmationPlan Chooser::plan(SearchEnd end) const {
  ConfirmationPlan plan{.standing_is_stale = task.standing_is_stale && !chosen,
                        .checks_cold = task.setup().backend == Backend::cpu,
                        .probe = drift.probe(),
                        .end = time.end()};
  // A recheck that runs out of time leaves its choice as it was.
  if (!task.is_recheck) plan.hurry_at = time.hurry_at();
  if (end == SearchEnd::earlier_run) {
    plan.must_decide = true;
    plan.end = (task.tester->now() + plan.end) / 2;
  }
  const Config& fallback = task.candidates->default_config();
  if (!log.has_failed(fallback)) plan.fallback = fallback;
  const std::optional<Config>& standing = chosen ? chosen : task.standing;
  if (standing && !log.has_failed(*standing)) plan.standing = standing;
  plan.finalists = task.is_recheck ? std::vector{plan.standing.value_or(plan.probe)} : finalists();
  plan.effort = time.effort_within(plan.end - task.tester->now(), plan.finalists.size());
  plan.finalists.resize(plan.effort.finalists);
  return plan;
}

Status Chooser::choose(SearchEnd end) {
  if (end == SearchEnd::budget && log.entries().size() < 2) return {};
  while (drift.find_probe()) {
    const Result<Verdict> verdict = confirm(
        plan(end), std::bind_front(&TrialRunner::sample, &runner), *task.tester, drift.monitor());
    if (verdict) return store(*verdict, end);
    if (!runner.take_config_failure()) return verdict.status();
  }
  if (task.standing && log.has_failed(*task.standing)) {
    report.choice.reset();
    HONE_TRY(log.set_choice(std::nullopt));
  }
  const TrialLog::Entry& entry = *log.find(task.candidates->default_config());
  return {entry.outcome == Outcome::wrong ? Code::wrong_output : Code::failure,
          fmt::format("none of the {} configs tried works; the default: {}", log.entries().size(),
                      entry.message)};
}

Status Chooser::store(const Verdict& verdict, SearchEnd end) {
  if (!verdict.is_steady) {
    if (!task.is_recheck) {
      task.warn(task.key() + ": the device's speed never settled, so nothing was confirmed");
    }
    return {};
  }
  if (verdict.is_hurried && task.is_recheck) return {};
  chosen = verdict.config;
  const bool is_provisional = end == SearchEnd::earlier_run || verdict.is_hurried;
  if (is_provisional) end = SearchEnd::budget;
  Search search = task.search;
  if (end != SearchEnd::trial_limit) search.trial_limit = Search::kNoLimit;
  if (end != SearchEnd::budget) search.budget_seconds = Search::kNoBudget;
  search.ended_at = timestamp_now();
  report.state = JobReport::State::tuned;
  if (!task.is_recheck) report.was_cut_short = end == SearchEnd::budget;
  report.choice = Choice{task.key(),
                         verdict.config.text(),
                         task.candidates->find(verdict.config.variant)->variant->source_hash,
                         verdict.seconds,
                         verdict.default_seconds,
                         verdict.gain,
                         search.ended_at};
  // A search that the deadline left with next to no trials is not done, whatever the budget.
  const bool is_done = !task.is_recheck && !is_provisional && !log.had_machine_fault() &&
                       (end != SearchEnd::budget || log.has_enough());
  return log.set_choice(report.choice, is_done ? std::optional(search) : std::nullopt);
}

}  // namespace hone::internal
