#include "tuner/plans/plan_log.hpp"

#include "tuner/confirm/statistics.hpp"

namespace hone::internal {
namespace {

constexpr const char* kLeaderStrategy = "leader";

}  // namespace

Result<PlanLog> PlanLog::read(const PlanTask& task) {
  PlanLog log(task);
  const DeviceInfo& device = task.device();
  std::string sources = fmt::format("{} {}", device.max_workspace, device.strict_math);
  for (const Variant& variant : task.candidates->catalog()) {
    if (variant.backend == device.backend) sources += " " + variant.source_hash;
  }
  log.source_hash_ = digest_of(sources);
  HONE_ASSIGN(const std::vector<Trial> stored, task.store->trials(task.setup(), task.source.key));
  std::set<std::string> retries;
  for (const Trial& trial : stored) {
    if (trial.source_hash != log.source_hash_) continue;
    if (trial.outcome != Outcome::ok && task.options->retry_failed) {
      retries.insert(trial.config);
      continue;
    }
    retries.erase(trial.config);
    log.note(trial);
  }
  log.has_retries_ = !retries.empty();
  return log;
}

std::optional<double> PlanLog::seconds_of(const NetworkPlan& change) const {
  const auto found = tried_.find(change.text());
  return found != tried_.end() ? std::optional(found->second) : std::nullopt;
}

void PlanLog::note(const Trial& trial) {
  if (trial.strategy == kLeaderStrategy) {
    leader_ = NetworkPlan::parse(trial.config);
  } else {
    const bool has_time = trial.outcome == Outcome::ok && !trial.samples.empty();
    tried_[trial.config] = has_time ? typical_seconds(trial.samples) : kForever;
  }
}

void PlanLog::stage(Trial trial) {
  trial.source_hash = source_hash_;
  trial.tried_at = timestamp_now();
  note(trial);
  if (!trial.is_machine_fault()) staged_.push_back(std::move(trial));
}

void PlanLog::add(const NetworkPlan& change, Trial trial) {
  trial.config = change.text();
  trial.strategy = task_->options->strategy;
  stage(std::move(trial));
}

void PlanLog::add_leader(const NetworkPlan& plan, double seconds) {
  stage({.config = plan.text(), .strategy = kLeaderStrategy, .samples = {seconds}});
}

Status PlanLog::commit() {
  if (staged_.empty() || !store_status_) return store_status_;
  return store_status_ =
             task_->store->add(task_->setup(), task_->source.key, std::exchange(staged_, {}));
}

}  // namespace hone::internal
