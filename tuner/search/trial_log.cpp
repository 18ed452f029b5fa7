#include "tuner/search/trial_log.hpp"

#include <algorithm>

namespace hone::internal {

TrialLog::TrialLog(Store& store, const Candidates& candidates, std::string strategy,
                   Timestamp retry_before)
    : store_(&store),
      setup_(Setup::of(candidates.device().info())),
      candidates_(&candidates),
      strategy_(std::move(strategy)),
      retry_before_(retry_before) {}

Status TrialLog::read() {
  const Result<std::vector<Trial>> stored = store_->trials(setup_, candidates_->problem().key());
  if (!stored) return store_status_ = stored.status();
  if (std::ranges::count(*stored, Outcome::ok, &Trial::outcome) == 0) retry_before_ = opened_at_;
  entries_.clear();
  retries_.clear();
  trials_ = 0;
  for (const Trial& trial : *stored) {
    Result<Config> config = Config::parse(trial.config);
    if (config) config = candidates_->check(*config);
    if (!config || candidates_->find(config->variant)->variant->source_hash != trial.source_hash) {
      continue;
    }
    note(*config, trial);
    std::erase(retries_, *config);
    if (trial.outcome == Outcome::ok) continue;
    if (trial.tried_at >= retry_before_ && !trial.is_machine_fault()) continue;
    trials_ -= find(*config)->is_counted ? 1 : 0;
    entries_.erase(config->text());
    retries_.push_back(*config);
  }
  for (const auto& [text, entry] : entries_) best_ = std::min(best_, entry.seconds);
  return {};
}

Status TrialLog::record(const Config& config, Trial trial) {
  trial.source_hash = candidates_->find(config.variant)->variant->source_hash;
  trial.strategy = strategy_;
  trial.tried_at = timestamp_now();
  note(config, trial);
  best_ = std::min(best_, trial.seconds());
  had_machine_fault_ = had_machine_fault_ || trial.is_machine_fault();
  if (!store_status_ || trial.is_machine_fault()) return store_status_;
  return store_status_ = store_->add(setup_, candidates_->problem().key(), {&trial, 1});
}

Status TrialLog::set_choice(const std::optional<Choice>& choice,
                            const std::optional<Search>& search) {
  return store_status_ = choice ? store_->choose(setup_, *choice, search)
                                : store_->drop_choice(setup_, candidates_->problem().key());
}

void TrialLog::note(const Config& config, const Trial& trial) {
  Entry& entry = entries_.try_emplace(config.text(), Entry{config, trial.seconds()}).first->second;
  entry.seconds =
      trial.outcome == Outcome::ok ? std::min(entry.seconds, trial.seconds()) : trial.seconds();
  entry.outcome = trial.outcome;
  entry.message = trial.message;
  if (entry.is_counted || trial.strategy != strategy_) return;
  entry.is_counted = true;
  ++trials_;
}

const TrialLog::Entry* TrialLog::find(const Config& config) const {
  const auto found = entries_.find(config.text());
  return found != entries_.end() ? &found->second : nullptr;
}

bool TrialLog::has_failed(const Config& config) const {
  const Entry* entry = find(config);
  return entry != nullptr && entry->outcome != Outcome::ok;
}

std::vector<const TrialLog::Entry*> TrialLog::ranking() const {
  std::vector<const Entry*> ranked;
  for (const auto& [text, entry] : entries_) {
    if (entry.outcome == Outcome::ok) ranked.push_back(&entry);
  }
  std::ranges::stable_sort(ranked, {}, &Entry::seconds);
  return ranked;
}

}  // namespace hone::internal
