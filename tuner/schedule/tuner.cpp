#include "tuner/schedule/tuner.hpp"

#include <algorithm>
#include <cmath>
#include <functional>
#include <iterator>
#include <map>

#include "tuner/schedule/budget.hpp"
#include "tuner/schedule/worklist.hpp"
#include "tuner/search/problem_search.hpp"
#include "tuner/search/strategy.hpp"

namespace hone::internal {
namespace {

// The share of the budget by which confirming a last problem may overrun it.
constexpr double kGrace = 0.05;

// With less of a budget left than this, no search is resumed.
constexpr double kLeastLeftover = 0.04;

// A confirmation sees one state of the machine's load and one placement of the weights in memory,
// and either can favour a config by this much. So a narrower win is checked again once its pass is
// done. The first pass leaves at least this share of a budget for that.
constexpr double kSafeGain = 1.25;
constexpr double kRecheckShare = 0.05;

// What the second pass leaves for rechecks may go unused, so it is at most this share.
constexpr double kMostRecheckReserve = 0.1;

// One round of a device's pending problems.
struct Pass {
  enum Kind { first, second, recheck };

  Kind kind = first;
  double deadline = kForever;
  double most_reserve = 0;  // The seconds that a second pass may leave for rechecks.
  double aim = kForever;    // Rechecks share the time until this, and may run past it.
};

// All the jobs of one device.
class DeviceScheduler {
 public:
  DeviceScheduler(const Catalog& catalog, Store& store, DeviceUnderTest tested,
                  std::span<const Job> jobs, const TuneOptions& options, double budget_for_each)
      : catalog_(&catalog),
        store_(&store),
        tested_(std::move(tested)),
        jobs_(jobs),
        options_(&options),
        worklist_(catalog, store, tested_, jobs, options, budget_for_each),
        budget_(jobs) {}

  double now() const { return tested_.tester->now(); }
  bool has_work() const { return !pending_.empty(); }

  Status survey() {
    HONE_ASSIGN(pending_, worklist_.survey());
    return {};
  }

  Status work(double deadline, double run_deadline) {
    const double seconds = deadline - now();
    run_deadline_ = run_deadline;
    const std::vector<std::size_t> begun = pending_;
    HONE_TRY(run_pass({.kind = Pass::first, .deadline = now() + (1 - kRecheckShare) * seconds}));
    HONE_TRY(run_rechecks(now() + kRecheckShare * seconds, deadline));

    pending_ = those(begun, &DeviceScheduler::never_settled);
    if (const double left = deadline - now(); left > kLeastLeftover * seconds) {
      std::ranges::copy(budget_.worth_resuming(those(begun, &DeviceScheduler::was_cut_short), left),
                        std::back_inserter(pending_));
    }
    HONE_TRY(run_pass({.kind = Pass::second,
                       .deadline = deadline,
                       .most_reserve = kMostRecheckReserve * seconds}));
    return run_rechecks(deadline, deadline);
  }

  // Also ends the workers and gives up the device.
  std::vector<JobReport> finish() {
    tested_.tester.reset();
    return std::move(worklist_.reports);
  }

 private:
  const DeviceInfo& device() const { return tested_.device->info(); }

  // A wait that the budget ends is an error only if the device was never free.
  bool take_turn(JobReport& report) {
    const Status status = tested_.tester->take_turn().status();
    is_unavailable_ = !status.ok() && (!has_had_device_ || !tested_.tester->is_out_of_time());
    if (is_unavailable_) report.error = status;
    has_had_device_ = has_had_device_ || status.ok();
    return status.ok();
  }

  bool was_cut_short(std::size_t i) const { return worklist_.reports[i].was_cut_short; }

  bool never_settled(std::size_t i) const {
    const JobReport& report = worklist_.reports[i];
    return !report.was_cut_short && report.state == JobReport::State::left &&
           report.disturbances > 0;
  }

  bool lacks_safe_gain(std::size_t i) const {
    return !worklist_.reports[i].choice || worklist_.reports[i].choice->gain.low < kSafeGain;
  }

  bool won_narrowly(std::size_t i) const {
    const JobReport& report = worklist_.reports[i];
    if (report.state != JobReport::State::tuned || !report.error.ok()) return false;
    const auto incumbent = incumbents_.find(i);
    return (incumbent == incumbents_.end() || incumbent->second != report.choice->config) &&
           report.choice->gain.ratio != 1 && lacks_safe_gain(i);
  }

  std::vector<std::size_t> those(std::span<const std::size_t> jobs,
                                 bool (DeviceScheduler::*test)(std::size_t) const) const {
    std::vector<std::size_t> passed;
    std::ranges::copy_if(jobs, std::back_inserter(passed), std::bind_front(test, this));
    return passed;
  }

  // For the narrow wins of the last pass.
  Status run_rechecks(double aim, double deadline) {
    pending_ = those(pending_, &DeviceScheduler::won_narrowly);
    return run_pass({.kind = Pass::recheck, .deadline = deadline, .aim = aim});
  }

  // For the narrow wins before `place` in this pass, and for any that the rest may bring.
  double recheck_reserve(std::size_t place) const {
    const std::span jobs(pending_);
    return budget_.for_rechecks(those(jobs.first(place), &DeviceScheduler::won_narrowly)) +
           budget_.for_rechecks(those(jobs.subspan(place), &DeviceScheduler::lacks_safe_gain));
  }

  // Compilers would be idle during a confirmation, so they start on the next problem.
  void anticipate(std::size_t place) {
    if (place == pending_.size() || tested_.tester->queue_length() == 1) return;
    const Problem& next = jobs_[pending_[place]].problem;
    const Result<Candidates> candidates = Candidates::of(*catalog_, next, *tested_.device);
    if (!candidates) return;
    tested_.tester->anticipate(next, variant_defaults(*candidates));
    tested_.tester->anticipate(next, worklist_.similar_to(*candidates));
  }

  Status run_pass(const Pass& pass) {
    const bool is_recheck = pass.kind == Pass::recheck;
    Tester& tester = *tested_.tester;
    const double pass_start = now();
    for (std::size_t place = 0; place < pending_.size() && !is_unavailable_; ++place) {
      double deadline = pass.deadline;
      if (pass.kind == Pass::second)
        deadline -= std::min(recheck_reserve(place), pass.most_reserve);
      tester.set_deadline(deadline);
      if (now() + budget_.usual_least() / 2 > deadline || tester.is_out_of_time()) break;
      const std::size_t i = pending_[place];
      JobReport& report = worklist_.reports[i];
      if (!take_turn(report)) break;
      // Earlier problems, and other tuners, have added choices.
      HONE_TRY(worklist_.refresh(place == 0 && pass.kind != Pass::first));
      HONE_ASSIGN(const auto item, worklist_.examine(i, pass.kind != Pass::first));
      if (!item) continue;
      if (pass.kind == Pass::first && report.choice) incumbents_[i] = report.choice->config;

      const double start = now();
      const auto show = [&](Index trials, double gain, double seconds_left, bool is_finished) {
        const double each = place > 0 ? (start - pass_start) / static_cast<double>(place)
                                      : now() - start + seconds_left;
        const double estimate =
            seconds_left + each * static_cast<double>(pending_.size() - place - 1);
        if (!options_->progress) return;
        options_->progress({&device(), &jobs_[i].problem, place + 1, pending_.size(), trials, gain,
                            std::clamp(run_deadline_ - now(), 0.0, std::max(estimate, 0.0)),
                            is_finished});
      };
      SearchTask task{
          .store = store_,
          .tester = &tester,
          .candidates = &item->candidates,
          .search = item->search,
          .seed = options_->seed,
          .retry_before = worklist_.retry_before(),
          .similar = worklist_.similar_to(item->candidates),
          .standing_is_stale = is_recheck || item->own.source == ChoiceSource::stale,
          .is_unconfirmed = item->is_unconfirmed,
          .is_recheck = is_recheck,
          .allot =
              [&](TimeNeeded need) {
                const auto rest = std::span(pending_).subspan(place);
                if (is_recheck) {
                  const double share = budget_.recheck_share(rest, need, pass.aim - start);
                  return std::min(start + share, deadline);
                }
                return start + (pass.kind == Pass::first
                                    ? budget_.first_share(rest, need, deadline - start)
                                    : budget_.second_share(rest, need, deadline - start));
              },
          .deadline = deadline,
          .grace = kGrace * options_->budget,
          .progress = [&](Index trials, double gain,
                          double left) { show(trials, gain, left, false); },
          .before_confirming =
              [&] {
                if (!is_recheck) anticipate(place + 1);
              },
          .warn = options_->warn};
      if (item->own.source <= ChoiceSource::stale) task.standing = item->own.config;
      HONE_TRY(search_problem(task, report));
      if (report.state == JobReport::State::tuned && !is_recheck) {
        show(report.trials, report.choice->gain.ratio, 0, true);
      }
      if (is_recheck && report.choice) incumbents_[i] = report.choice->config;
      is_unavailable_ = report.error.code() == Code::unavailable;
      if (pass.kind == Pass::first && place == 0 && std::isfinite(deadline) && !report.choice &&
          report.error.ok() && now() > (start + deadline) / 2) {
        HONE_TRY(worklist_.mark_too_costly(i, item->search));
      }
    }
    return {};
  }

  const Catalog* catalog_;
  Store* store_;
  DeviceUnderTest tested_;
  std::span<const Job> jobs_;
  const TuneOptions* options_;
  Worklist worklist_;
  Budget budget_;
  std::vector<std::size_t> pending_;
  // The exact choices that the run began with, and those that have since had a recheck.
  std::map<std::size_t, std::string> incumbents_;
  bool has_had_device_ = false;
  bool is_unavailable_ = false;
  double run_deadline_ = kForever;
};

}  // namespace

Result<std::vector<std::vector<JobReport>>> tune(const Catalog& catalog, Store& store,
                                                 std::vector<DeviceUnderTest> devices,
                                                 std::span<const Job> jobs,
                                                 const TuneOptions& options) {
  std::vector<std::vector<JobReport>> reports;
  if (devices.empty()) return reports;
  const double deadline = devices[0].tester->now() + options.budget - options.spent;
  std::vector<DeviceScheduler> schedulers;
  for (DeviceUnderTest& tested : devices) {
    schedulers.emplace_back(catalog, store, std::move(tested), jobs, options,
                            options.budget / static_cast<double>(jobs.size() * devices.size()));
    HONE_TRY(schedulers.back().survey());
  }
  // Devices share what is left equally: a slow one's time says nothing of what it is worth.
  for (auto scheduler = schedulers.begin(); scheduler != schedulers.end(); ++scheduler) {
    if (scheduler->has_work()) {
      const auto sharers =
          std::count_if(scheduler, schedulers.end(), std::mem_fn(&DeviceScheduler::has_work));
      const double now = scheduler->now();
      HONE_TRY(scheduler->work(now + (deadline - now) / static_cast<double>(sharers), deadline));
    }
    reports.push_back(scheduler->finish());
  }
  return reports;
}

std::vector<Job> shard_of(std::vector<Job> jobs, Index number, Index parts) {
  std::ranges::sort(jobs, std::greater{}, [](const Job& job) {
    return std::pair<double, std::string_view>(rough_weight(job), job.problem.key());
  });
  std::vector<Job> shard;
  for (Index i = 0; i < std::ssize(jobs); ++i) {
    // Dealt forwards and then backwards, so that the first part doesn't always get the costlier.
    const Index part = i / parts % 2 == 0 ? i % parts : parts - 1 - i % parts;
    if (part == number - 1) shard.push_back(std::move(jobs[i]));
  }
  return shard;
}

}  // namespace hone::internal
