#include "tuner/search/problem_search.hpp"

#include <cmath>

#include "tuner/search/chooser.hpp"
#include "tuner/search/proposal_queue.hpp"

namespace hone::internal {
namespace {

// The order of events. Each part that it holds has one of the jobs.
class ProblemSearch {
 public:
  ProblemSearch(const SearchTask& task, JobReport& report) : task_(task), report_(report) {}

  Status run() {
    Status status = begin();
    if (status.ok() && !task_.is_recheck) status = confirm_earlier_trials();
    if (status.ok() && !task_.is_recheck) status = search();
    // A trial that the deadline cut off leaves the others to be confirmed.
    if (status.ok() ||
        (drift_.has_started() && log_.store_status().ok() && tester_.is_out_of_time())) {
      tester_.set_deadline(task_.deadline + task_.grace);
      task_.before_confirming();
      status = chooser_.choose(end_);
    }
    if (drift_.has_started()) report_.disturbances += drift_.monitor().disturbances();
    HONE_TRY(log_.store_status());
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
  void observe(const Config& config) {
    queue_.observe(config, drift_.adjusted(*log_.find(config)));
  }

  Status read_log() {
    HONE_TRY(log_.read());
    for (const auto& [text, entry] : log_.entries()) observe(entry.config);
    return {};
  }

  // Loads the problem and times its default, from which it gets its share of the budget.
  Status begin() {
    tester_.set_deadline(task_.deadline);
    HONE_TRY(tester_.take_turn().status());
    const double start = tester_.now();
    tester_.select(task_.candidates->problem());
    tester_.queue(default_);
    HONE_TRY(read_log());
    if (!task_.is_recheck) {
      for (const Config& config : log_.retries()) queue_.push(config);
      queue_.refill();
    }
    HONE_TRY(tester_.load());

    double seconds = 0;
    double trial_cost = 0;
    if (!log_.has_failed(default_)) {
      HONE_TRY(tester_.first_compiled({&default_, 1}).status());
      const double before = tester_.now();
      const Result<double> first = runner_.sample(default_, {TrialRunner::kTrialSamples});
      if (!first && !runner_.take_config_failure()) return first.status();
      trial_cost = tester_.now() - before;
      if (first) seconds = *first;
    }
    time_.allot(start, seconds, trial_cost);
    drift_.start(default_);
    return {};
  }

  // Otherwise one short run after another could spend its budget on trials, and store no choice.
  Status confirm_earlier_trials() {
    if (!task_.is_unconfirmed || !std::isfinite(task_.deadline) || log_.trials() < 2 ||
        log_.ranking().empty()) {
      return {};
    }
    tester_.set_deadline(task_.deadline + task_.grace);
    return chooser_.choose(SearchEnd::earlier_run);
  }

  // The first few trials may take from the problems that follow.
  bool has_time_for_trial() const {
    const double after = tester_.now() + time_.trial_cost();
    if (log_.has_enough()) return after + drift_.reserve() <= time_.end();
    return log_.entries().size() < 2 || after + time_.least_confirmation() <= task_.deadline;
  }

  Status search() {
    while (true) {
      tester_.set_deadline(task_.deadline);
      HONE_ASSIGN(const bool others_ran, tester_.take_turn());
      if (others_ran) HONE_TRY(read_log());
      queue_.refill();
      if (queue_.empty()) {
        end_ = queue_.is_space_exhausted() ? SearchEnd::space : SearchEnd::trial_limit;
      }
      if (queue_.empty() || !has_time_for_trial()) return drift_.finish();
      tester_.set_deadline(task_.deadline - time_.least_confirmation());

      HONE_ASSIGN(const Config config, queue_.pop());
      const double start = tester_.now();
      HONE_ASSIGN(const bool works, runner_.try_config(config));
      if (works) {
        time_.add_trial_cost(tester_.now() - start);
        drift_.note_trial(config);
      }
      HONE_TRY(drift_.check_if_due());
      const double untuned = time_.default_seconds();
      task_.progress(log_.trials(), untuned > 0 ? untuned / log_.best() : 1,
                     static_cast<double>(queue_.remaining()) * time_.trial_cost());
    }
  }

  const SearchTask& task_;
  JobReport& report_;
  Tester& tester_ = *task_.tester;
  const Config& default_ = task_.candidates->default_config();

  TrialLog log_{*task_.store, *task_.candidates, task_.search.strategy, task_.retry_before};
  ProposalQueue queue_{task_, log_};
  TimePlan time_{task_, log_};
  TrialRunner runner_{task_, log_, report_, [this](const Config& config) { observe(config); }};
  DriftCorrection drift_{tester_, log_, runner_, time_,
                         [this](const Config& config) { observe(config); }};
  Chooser chooser_{task_, log_, runner_, time_, drift_, report_};
  SearchEnd end_ = SearchEnd::budget;
};

}  // namespace

Status search_problem(const SearchTask& task, JobReport& report) {
  return ProblemSearch(task, report).run();
}

}  // namespace hone::internal
