#include "tuner/search/trial_runner.hpp"

namespace hone::internal {
namespace {

// A first sample this many times the best gets no second. A sweep is also a record, so it is laxer.
constexpr double kHopeless = 1.5;
constexpr double kHopelessInSweep = 4;

}  // namespace

Result<bool> TrialRunner::try_config(const Config& config) {
  const double cutoff =
      log_.best() * (task_.search.strategy == "exhaustive" ? kHopelessInSweep : kHopeless);
  HONE_ASSIGN(const Trial trial, task_.tester->measure(config, {kTrialSamples, cutoff}));
  HONE_TRY(record(config, trial));
  return trial.outcome == Outcome::ok;
}

Result<double> TrialRunner::sample(const Config& config, Sampling sampling) {
  sampling.hold = true;
  HONE_ASSIGN(const Trial trial, task_.tester->measure(config, sampling));
  if (trial.outcome != Outcome::ok || log_.find(config) == nullptr) HONE_TRY(record(config, trial));
  if (trial.outcome == Outcome::ok) return trial.seconds();
  has_config_failed_ = true;
  return failure("{}", trial.message);
}

Status TrialRunner::record(const Config& config, const Trial& trial) {
  if (log_.find(config) == nullptr) ++report_.trials;
  HONE_TRY(log_.record(config, trial));
  on_trial_(config);
  if (trial.outcome == Outcome::ok) return {};
  ++report_.failures;
  // The author of a kernel gets all that its compiler said, once.
  const bool is_whole = task_.candidates->find(config.variant)->variant->user != nullptr &&
                        trial.outcome == Outcome::failed && !std::exchange(has_shown_log_, true);
  const std::string what =
      fmt::format("{}: {}: {}", trial.config, to_string(trial.outcome),
                  is_whole ? trial.message : trial.message.substr(0, trial.message.find('\n')));
  if (!trial.is_machine_fault()) {
    task_.warn(fmt::format("{}: {}", task_.key(), what));
    return {};
  }
  const std::string fault = what + " (a fault of the machine, so the next run tries it again)";
  // A choice that was made without these two would outlast the fault.
  if (config == task_.candidates->default_config() || config == task_.standing) {
    return failure("{}", fault);
  }
  task_.warn(fmt::format("{}: {}", task_.key(), fault));
  return {};
}

}  // namespace hone::internal
