#include "tuner/search/problem_search.hpp"

#include <algorithm>
#include <array>
#include <cmath>
#include <utility>

#include "tuner/confirm/confirmation.hpp"
#include "tuner/search/strategy.hpp"
#include "tuner/search/trial_log.hpp"
#include "tuner/worker/timing.hpp"

namespace hone::internal {
namespace {

constexpr int kTrialSamples = 5;

// A first sample this many times the best gets no second. A sweep is also a record, so it is laxer.
constexpr double kHopeless = 1.5;
constexpr double kHopelessInSweep = 4;

// With fewer trials than this, a problem hasn't been tuned.
constexpr Index kLeastTrials = 5;

constexpr double kFinalistMargin = 1.25;
constexpr std::array<Effort, 7> kEfforts{
    {{16, 12, 90}, {12, 10, 60}, {8, 10, 30}, {6, 6, 18}, {4, 4, 12}, {2, 3, 6}, {1, 0, 3}}};
constexpr Effort kRecheckEffort{1, 0, 30};  // What a budget keeps time for.

// Only a noisy device needs more than these finalists, and they are all held in memory at once. So
// the larger efforts are for problems that they take at most this many seconds on.
constexpr std::size_t kUsualFinalists = 8;
constexpr double kMostThorough = 4;

// The shares of a problem's time that confirming and pausing may take, and the most seconds.
constexpr double kConfirmingShare = 0.3;
constexpr double kPausingShare = 0.2;
constexpr double kMostConfirming = 20;
constexpr double kMostPausing = 20;

// The pace is taken this often, unless that would cost over a tenth of the time.
constexpr double kPaceSeconds = 0.25;
constexpr int kMostRepeats = 3;
constexpr std::size_t kRepeatsAtOnce = 8;

class ProblemSearch {
 public:
  ProblemSearch(const SearchTask& assignment, JobReport& report)
      : job_(assignment),
        report_(report),
        tester_(*assignment.tester),
        default_(assignment.candidates->default_config()),
        setup_(Setup::of(*assignment.device)),
        log_(*assignment.store, setup_, *assignment.candidates, assignment.search.strategy,
             assignment.forgiven_before) {}

  Status run() {
    Status status = job_.is_recheck ? begin() : search();
    // A trial that the deadline cut off leaves the others to be confirmed.
    if (status.ok() || (drift_ && log_.store_status().ok() && tester_.is_out_of_time())) {
      tester_.set_deadline(job_.deadline + job_.grace);
      job_.before_confirming();
      status = conclude();
    }
    if (drift_) report_.disturbances += drift_->disturbances();
    HONE_TRY(log_.store_status());
    HONE_TRY(store_status_);
    if (!status.ok() && !tester_.is_out_of_time()) {
      report_.state = JobReport::State::failed;
      report_.error = status;
    } else if (const auto* entry = log_.find(default_);
               entry != nullptr && entry->outcome == Outcome::wrong) {
      report_.error =
          wrong_output("its default, {}, is wrong: {}", default_.text(), entry->message);
    }
    return {};
  }

 private:
  enum class Ending { budget, limit, space };

  // Of a config's trials in this run.
  struct Conditions {
    double pace = kForever;  // The best that any had: the slower of those before and after it.
    int trials = 0;
  };

  const std::string& key() const { return job_.candidates->problem().key(); }

  // Its time as it would have been at the pace at which this run began. That is only a guess, so it
  // steers the search and nominates finalists, but is never stored.
  double adjusted(const TrialLog::Entry& entry) const {
    const auto found = conditions_.find(entry.config.text());
    if (found == conditions_.end()) return entry.seconds;
    const double drift = found->second.pace / first_pace_;
    return DriftMonitor::is_steady(drift) ? entry.seconds : entry.seconds / drift;
  }

  Status read_notebook() {
    HONE_TRY(log_.read());
    for (const auto& [text, entry] : log_.entries()) {
      strategy_->observe(entry.config, adjusted(entry));
      best_ = std::min(best_, entry.seconds);
    }
    return {};
  }

  Status record(const Config& config, const Trial& trial) {
    if (log_.find(config) == nullptr) ++report_.trials;
    HONE_TRY(log_.record(config, trial));
    strategy_->observe(config, adjusted(*log_.find(config)));
    best_ = std::min(best_, trial.seconds());
    if (trial.outcome == Outcome::ok) return {};
    ++report_.failures;
    if (job_.options->warn) {
      job_.options->warn(fmt::format("{}: {}: {}: {}", key(), trial.config,
                                     to_string(trial.outcome),
                                     trial.message.substr(0, trial.message.find('\n'))));
    }
    return {};
  }

  // As a Sampler. A config that fails is recorded, and sets `has_lost_runner_`.
  Result<double> sample(const Config& config, Sampling sampling) {
    sampling.hold = true;
    HONE_ASSIGN(const Trial trial, tester_.measure(config, sampling));
    if (trial.outcome == Outcome::ok && log_.find(config) != nullptr) return trial.seconds();
    HONE_TRY(record(config, trial));
    if (trial.outcome == Outcome::ok) return trial.seconds();
    has_lost_runner_ = true;
    return failure("{}", trial.message);
  }

  // The default, or if that fails, some config that works.
  bool has_pacer() {
    if (pacer_ && !log_.has_failed(*pacer_)) return true;
    drift_->forget();
    conditions_.clear();
    first_pace_ = last_pace_ = 0;
    const std::vector<const TrialLog::Entry*> ranking = log_.ranking();
    if (ranking.empty()) return false;
    pacer_ = ranking[0]->config;
    return true;
  }

  Status begin() {
    tester_.set_deadline(job_.deadline);
    HONE_TRY(tester_.take_turn().status());
    const double start = tester_.now();
    tester_.select(job_.candidates->problem());
    tester_.queue(default_);
    strategy_ = make_strategy(job_.search.strategy, *job_.candidates, job_.similar,
                              job_.options->seed ^ static_cast<std::uint64_t>(id_of(key())));
    HONE_TRY(read_notebook());
    if (!job_.is_recheck) {
      for (const Config& config : log_.forgiven()) enqueue(config);
      fill_queue();
    }
    HONE_TRY(tester_.load());

    double pace = 0;
    if (!log_.has_failed(default_)) {
      HONE_TRY(tester_.first_compiled({&default_, 1}).status());
      const double before = tester_.now();
      const Result<double> first = sample(default_, {kTrialSamples});
      if (!first && !std::exchange(has_lost_runner_, false)) return first.status();
      trial_cost_ = tester_.now() - before;
      if (first) pacer_ = default_;
      pace = first ? *first : 0;
    }
    default_seconds_ = first_pace_ = last_pace_ = pace;
    const double opening = tester_.now() - start;
    const double least = opening + kLeastTrials * trial_cost_ + confirming_cost(kEfforts.back());
    end_ = job_.allot({pace, least, std::min(least, opening + confirming_cost(kRecheckEffort))});
    share_ = end_ - start;
    drift_.emplace(tester_, std::min(kPausingShare * share_, kMostPausing));
    if (pacer_) drift_->judge(pace);
    paced_at_ = tester_.now();
    return {};
  }

  void enqueue(const Config& config) {
    if (config == default_ || std::ranges::count(queue_, config) > 0) return;
    queue_.push_back(config);
    tester_.queue(config);
  }

  void fill_queue() {
    while (queue_.size() < tester_.queue_length() && !is_spent_) {
      const Index coming = std::ssize(queue_) + (log_.find(default_) == nullptr ? 1 : 0);
      if (log_.trials() + coming >= job_.search.trial_limit) return;
      const std::optional<Config> config = strategy_->propose();
      is_spent_ = !config;
      if (config) enqueue(*config);
    }
  }

  // A sample is a batch and its warming. Each finalist is prepared and verified again first.
  double confirming_cost(const Effort& effort) const {
    const auto sample_cost = [](double seconds) {
      return std::max(1.7 * Stopwatch::kBatchSeconds, seconds + std::min(seconds, 0.02));
    };
    const double fastest = std::isfinite(best_) ? best_ : 0;
    return (effort.finalists + 1.0) * trial_cost_ +
           (effort.samples() - effort.final_rounds) * sample_cost(fastest) +
           effort.final_rounds * sample_cost(default_seconds_);
  }

  // The most that `seconds` allow, when so many configs are near enough to the best.
  Effort effort_within(double seconds, std::size_t contenders) const {
    for (Effort effort : kEfforts) {
      const double most = effort.finalists > kUsualFinalists ? kMostThorough : kMostConfirming;
      effort.finalists = std::clamp<std::size_t>(contenders, 1, effort.finalists);
      if (confirming_cost(effort) <= std::min(seconds, most)) return effort;
    }
    return kEfforts.back();
  }

  // What the search must leave of the problem's time.
  double confirming_reserve() const {
    const auto contenders = std::ranges::count_if(log_.entries(), [&](const auto& each) {
      return each.second.seconds <= kFinalistMargin * best_;
    });
    return confirming_cost(effort_within(kConfirmingShare * share_, contenders)) +
           drift_->likely_pauses();
  }

  Status search() {
    HONE_TRY(begin());
    // Openings are tried in order, so that a sweep's first trial of a variant is its default.
    const auto openings = std::ssize(job_.candidates->entries());
    for (Index done = 0;; ++done) {
      tester_.set_deadline(job_.deadline);
      HONE_ASSIGN(const bool others_ran, tester_.take_turn());
      if (others_ran) HONE_TRY(read_notebook());
      std::erase_if(queue_, [&](const Config& each) { return log_.find(each) != nullptr; });
      fill_queue();
      if (queue_.empty()) {
        ending_ = is_spent_ ? Ending::space : Ending::limit;
        return recover();
      }
      const bool has_enough = std::ssize(log_.entries()) >= kLeastTrials;
      const double reserve = has_enough ? confirming_reserve() : confirming_cost(kEfforts.back());
      const bool fits =
          tester_.now() + trial_cost_ + reserve <= (has_enough ? end_ : job_.deadline);
      if (!fits && log_.entries().size() >= 2) return recover();
      tester_.set_deadline(job_.deadline - confirming_cost(kEfforts.back()));

      const std::size_t choices = done < openings ? 1 : queue_.size();
      HONE_ASSIGN(const std::size_t place, tester_.first_compiled({queue_.data(), choices}));
      const Config config = std::move(queue_[place]);
      queue_.erase(queue_.begin() + static_cast<Index>(place));
      const double compiled = tester_.now();
      HONE_ASSIGN(const bool works, try_config(config));
      // The first figure came from the default, whose program may have been cached.
      if (works)
        trial_cost_ += (tester_.now() - compiled - trial_cost_) / std::min<Index>(done + 1, 8);
      if (tester_.now() - paced_at_ > std::max(kPaceSeconds, 10 * pace_cost_)) {
        HONE_TRY(check_pace());
      }
      const double trials_left = std::min(job_.search.trial_limit - log_.trials(),
                                          strategy_->remaining().value_or(Search::kNoLimit));
      job_.progress(log_.trials(), default_seconds_ > 0 ? default_seconds_ / best_ : 1,
                    trials_left * trial_cost_);
    }
  }

  Result<bool> try_config(const Config& config) {
    const double cutoff =
        best_ * (job_.search.strategy == "exhaustive" ? kHopelessInSweep : kHopeless);
    HONE_ASSIGN(const Trial trial, tester_.measure(config, {kTrialSamples, cutoff}));
    HONE_TRY(record(config, trial));
    if (trial.outcome == Outcome::ok) unpaced_.push_back(config);
    return trial.outcome == Outcome::ok;
  }

  DriftMonitor::TakePace take_pace() {
    return [this]() -> Result<double> {
      HONE_ASSIGN(last_pace_, sample(*pacer_, {DriftMonitor::kSamples}));
      return last_pace_;
    };
  }

  // Takes the pace, waits out a slow one, and repeats the trials that drift may have cost a place
  // among the finalists.
  Status check_pace() {
    for (bool is_first = true; (is_first || !unpaced_.empty()) && has_pacer(); is_first = false) {
      const double start = tester_.now();
      const double before = last_pace_;
      const Result<double> pace = take_pace()();
      pace_cost_ = tester_.now() - start;
      const bool is_slow = pace && drift_->judge(*pace) > DriftMonitor::kTolerance;
      const Status status = is_slow ? drift_->settle(take_pace()) : pace.status();
      if (std::exchange(has_lost_runner_, false)) return {};
      HONE_TRY(status);
      paced_at_ = tester_.now();
      if (first_pace_ == 0) first_pace_ = *pace;
      for (const Config& config : std::exchange(unpaced_, {})) {
        Conditions& conditions = conditions_[config.text()];
        conditions.pace = std::min(conditions.pace, std::max(before, *pace));
        ++conditions.trials;
        strategy_->observe(config, adjusted(*log_.find(config)));
      }
      for (const Config& config : doubted()) {
        if (tester_.now() + confirming_reserve() > end_) return {};
        HONE_TRY(try_config(config).status());
      }
    }
    return {};
  }

  Status recover() {
    if (!has_pacer()) return {};
    const Status status = drift_->recover(take_pace());
    if (std::exchange(has_lost_runner_, false)) return {};
    HONE_TRY(status);
    return unpaced_.empty() && doubted().empty() ? Status{} : check_pace();
  }

  // The fastest few that have only run at a slow pace, and would be finalists but for that.
  std::vector<Config> doubted() const {
    std::vector<Config> configs;
    for (const TrialLog::Entry* entry : log_.ranking()) {
      const auto found = conditions_.find(entry->config.text());
      if (found == conditions_.end() || found->second.trials > kMostRepeats) continue;
      const double drift = found->second.pace / drift_->usual();
      if (drift <= DriftMonitor::kTolerance || entry->seconds > best_ * kFinalistMargin * drift)
        continue;
      configs.push_back(entry->config);
      if (configs.size() == kRepeatsAtOnce) break;
    }
    return configs;
  }

  // The configs near enough to the best, fastest first.
  std::vector<Config> contenders() const {
    std::vector<const TrialLog::Entry*> ranking = log_.ranking();
    std::ranges::stable_sort(ranking, {},
                             [&](const TrialLog::Entry* each) { return adjusted(*each); });
    std::vector<Config> configs;
    for (const TrialLog::Entry* entry : ranking) {
      if (adjusted(*entry) > kFinalistMargin * adjusted(*ranking[0])) break;
      configs.push_back(entry->config);
    }
    return configs;
  }

  ConfirmationPlan plan() const {
    ConfirmationPlan plan{.standing_is_stale = job_.standing_is_stale,
                          .checks_cold = setup_.backend == Backend::cpu,
                          .probe = *pacer_,
                          .end = end_};
    if (!log_.has_failed(default_)) plan.fallback = default_;
    if (job_.standing && !log_.has_failed(*job_.standing)) plan.standing = job_.standing;
    plan.finalists =
        job_.is_recheck ? std::vector{plan.standing.value_or(plan.probe)} : contenders();
    plan.effort = effort_within(end_ - tester_.now(), plan.finalists.size());
    plan.finalists.resize(plan.effort.finalists);
    return plan;
  }

  Status conclude() {
    if (ending_ == Ending::budget && log_.entries().size() < 2) return {};
    while (has_pacer()) {
      const Result<Verdict> verdict = confirm(
          plan(), [&](const Config& config, Sampling sampling) { return sample(config, sampling); },
          tester_, *drift_);
      if (verdict) return store(*verdict);
      if (!std::exchange(has_lost_runner_, false)) return verdict.status();
    }
    if (job_.standing && log_.has_failed(*job_.standing)) {
      report_.choice.reset();
      store_status_ = job_.store->drop_choice(setup_, key());
    }
    const TrialLog::Entry& entry = *log_.find(default_);
    return {entry.outcome == Outcome::wrong ? Code::wrong_output : Code::failure,
            fmt::format("none of the {} configs tried works; the default: {}",
                        log_.entries().size(), entry.message)};
  }

  Status store(const Verdict& verdict) {
    if (!verdict.is_steady) {
      if (job_.options->warn && !job_.is_recheck) {
        job_.options->warn(key() + ": the device's speed never settled, so this final is void");
      }
      return {};
    }
    Search search = job_.search;
    if (ending_ != Ending::limit) search.trial_limit = Search::kNoLimit;
    if (ending_ != Ending::budget) search.budget_seconds = Search::kNoBudget;
    search.ended_at = timestamp_now();
    report_.state = JobReport::State::tuned;
    if (!job_.is_recheck) report_.was_cut_short = ending_ == Ending::budget;
    report_.choice = Choice{key(),
                            verdict.config.text(),
                            job_.candidates->find(verdict.config.variant)->variant->source_hash,
                            verdict.seconds,
                            verdict.default_seconds,
                            verdict.gain,
                            search.ended_at};
    // A search that the deadline left with next to no trials is not done, whatever the budget.
    const bool is_done = !job_.is_recheck &&
                         (ending_ != Ending::budget || std::ssize(log_.entries()) >= kLeastTrials);
    return store_status_ = job_.store->choose(setup_, *report_.choice,
                                              is_done ? std::optional(search) : std::nullopt);
  }

  const SearchTask& job_;
  JobReport& report_;
  Tester& tester_;
  const Config& default_;
  Setup setup_;
  TrialLog log_;
  Status store_status_;

  std::unique_ptr<Strategy> strategy_;
  std::vector<Config> queue_;  // Proposed, and perhaps compiling.
  bool is_spent_ = false;      // The strategy has no more.
  Ending ending_ = Ending::budget;
  double best_ = kForever;
  double default_seconds_ = 0;

  double end_ = kForever;
  double share_ = kForever;
  double trial_cost_ = 0;

  std::optional<DriftMonitor> drift_;
  std::optional<Config> pacer_;
  double paced_at_ = 0;
  double pace_cost_ = 0;
  double first_pace_ = 0;
  double last_pace_ = 0;
  std::vector<Config> unpaced_;  // Tried since the pace was last taken.
  std::map<std::string, Conditions> conditions_;
  bool has_lost_runner_ = false;
};

}  // namespace

Status search_problem(const SearchTask& assignment, JobReport& report) {
  return ProblemSearch(assignment, report).run();
}

}  // namespace hone::internal
