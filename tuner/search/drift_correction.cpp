#include "tuner/search/drift_correction.hpp"

#include <algorithm>
#include <utility>

namespace hone::internal {
namespace {

// The pace is taken this often, unless that would cost over a tenth of the time.
constexpr double kPaceSeconds = 0.25;
constexpr int kMostRepeats = 3;
constexpr std::size_t kRepeatsAtOnce = 8;

}  // namespace

void DriftCorrection::start(const Config& default_config) {
  monitor_.emplace(tester_, time_.patience());
  first_pace_ = last_pace_ = time_.default_seconds();
  paced_at_ = tester_.now();
  if (log_.has_failed(default_config)) return;
  probe_ = default_config;
  monitor_->judge(first_pace_);
}

bool DriftCorrection::find_probe() {
  if (probe_ && !log_.has_failed(*probe_)) return true;
  monitor_->forget();
  conditions_.clear();
  first_pace_ = last_pace_ = 0;
  const std::vector<const TrialLog::Entry*> ranking = log_.ranking();
  if (ranking.empty()) return false;
  probe_ = ranking[0]->config;
  return true;
}

double DriftCorrection::adjusted(const TrialLog::Entry& entry) const {
  const auto found = conditions_.find(entry.config.text());
  if (found == conditions_.end()) return entry.seconds;
  const double drift = found->second.pace / first_pace_;
  return DriftMonitor::is_steady(drift) ? entry.seconds : entry.seconds / drift;
}

Status DriftCorrection::check_if_due() {
  return tester_.now() - paced_at_ > std::max(kPaceSeconds, 10 * pace_cost_) ? check() : Status{};
}

Status DriftCorrection::finish() {
  if (!find_probe()) return {};
  const Status status = monitor_->recover(take_pace(), last_pause());
  if (runner_.take_config_failure()) return {};
  HONE_TRY(status);
  return unpaced_.empty() && due_for_repeat().empty() ? Status{} : check();
}

DriftMonitor::TakePace DriftCorrection::take_pace() {
  return [this]() -> Result<double> {
    HONE_ASSIGN(last_pace_, runner_.sample(*probe_, {DriftMonitor::kSamples}));
    return last_pace_;
  };
}

// Takes the pace, waits out a slow one, and repeats the trials that drift may have cost a place
// among the finalists.
Status DriftCorrection::check() {
  for (bool is_first = true; (is_first || !unpaced_.empty()) && find_probe(); is_first = false) {
    const double start = tester_.now();
    const double before = last_pace_;
    const Result<double> pace = take_pace()();
    pace_cost_ = tester_.now() - start;
    if (pace) time_.add_request_cost(pace_cost_, *pace, DriftMonitor::kSamples);
    const bool is_slow = pace && monitor_->judge(*pace) > DriftMonitor::kTolerance;
    const Status status = is_slow ? monitor_->settle(take_pace(), last_pause()) : pace.status();
    if (runner_.take_config_failure()) return {};
    HONE_TRY(status);
    paced_at_ = tester_.now();
    if (first_pace_ == 0) first_pace_ = *pace;
    for (const Config& config : std::exchange(unpaced_, {})) {
      Conditions& conditions = conditions_[config.text()];
      conditions.pace = std::min(conditions.pace, std::max(before, *pace));
      ++conditions.trials;
      on_adjusted_(config);
    }
    for (const Config& config : due_for_repeat()) {
      if (tester_.now() + reserve() > time_.end()) return {};
      HONE_ASSIGN(const bool works, runner_.try_config(config));
      if (works) note_trial(config);
    }
  }
  return {};
}

// The fastest few that have only run at a slow pace, and would be finalists but for that.
std::vector<Config> DriftCorrection::due_for_repeat() const {
  std::vector<Config> configs;
  for (const TrialLog::Entry* entry : log_.ranking()) {
    const auto found = conditions_.find(entry->config.text());
    if (found == conditions_.end() || found->second.trials > kMostRepeats) continue;
    const double drift = found->second.pace / monitor_->usual();
    if (drift <= DriftMonitor::kTolerance ||
        entry->seconds > log_.best() * kFinalistMargin * drift) {
      continue;
    }
    configs.push_back(entry->config);
    if (configs.size() == kRepeatsAtOnce) break;
  }
  return configs;
}

}  // namespace hone::internal
