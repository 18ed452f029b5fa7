// One network's plan from start to end: whether there is anything to do, the search, the
// confirmation, and the choice.
#include <algorithm>
#include <cmath>

#include "tuner/confirm/statistics.hpp"
#include "tuner/plans/plan_search.hpp"
#include "tuner/runtime/network_lookup.hpp"

namespace hone::internal {
namespace {

// Of the time that is given. The confirmation may overrun it by kPlanGrace.
constexpr double kConfirmingShare = 0.12;
constexpr double kPlanGrace = 0.05;

constexpr double kUnbudgetedConfirmingSeconds = 5;
constexpr Index kLeastConfirmingLaps = 10;
constexpr Index kMostConfirmingLaps = 300;

// A smaller gain is not worth a change, however sure it is.
constexpr double kLeastPlanGain = 1.003;

struct PlanComparison {
  Gain gain;  // Of the second plan.
  std::array<double, 2> seconds;

  bool second_wins() const { return gain.low > 1 && gain.ratio >= kLeastPlanGain; }
};

class PlanTuner {
 public:
  PlanTuner(const PlanTask& task, Choices choices, PlanLog log)
      : task_(task),
        choices_(std::move(choices)),
        log_(std::move(log)),
        search_(task, choices_, log_, report_),
        asked_{task.options->strategy, log_.source_hash(), task.options->trial_limit,
               task.options->budget} {}

  Result<JobReport> run() {
    const Result<ChosenPlan> standing =
        choose_plan(*task_.graph, *task_.candidates, {&choices_, 1});
    Status status = standing.status();
    if (status) {
      by_rule_ = standing->plan.by_rule();
      if (standing->source == ChoiceSource::exact) report_.choice = *standing->choice;
      HONE_ASSIGN(const bool is_done, is_covered(*standing));
      if (is_done) return report_;
      status = search_and_confirm(standing->plan);
    }
    HONE_TRY(log_.store_status());
    HONE_TRY(store_status_);
    if (!status && !task_.tester->is_out_of_time()) {
      report_.state = JobReport::State::failed;
      report_.error = status;
    } else if (!status && !report_.choice && search_.default_seconds() > 0) {
      // Nothing has been confirmed, and the layers' own choices may lose in place.
      HONE_TRY(choose(by_rule_, search_.default_seconds(), {}, std::nullopt));
      report_.was_cut_short = true;
    }
    return report_;
  }

 private:
  // Whether an earlier search went as far, and knew every step's choice.
  Result<bool> is_covered(const ChosenPlan& standing) {
    if (!report_.choice || log_.has_retries()) return false;
    HONE_ASSIGN(const std::optional<Search> earlier,
                task_.store->search(task_.setup(), task_.source.key, asked_.strategy));
    if (!earlier || !(task_.options->keeps_exact_choices || earlier->covers(asked_))) return false;
    for (const auto& [layer, selection] : standing.steps) {
      HONE_ASSIGN(const Candidates* candidates, task_.candidates->of(layer.problem));
      const std::optional<Selection> alone =
          own_choice({&choices_, 1}, task_.device(), *candidates);
      if (alone && alone->choice->confirmed_at > earlier->ended_at &&
          alone->config != selection.config && alone->config != candidates->default_config()) {
        return false;
      }
    }
    report_.state = JobReport::State::kept;
    report_.was_cut_short = std::isfinite(earlier->budget_seconds);
    return true;
  }

  Status search_and_confirm(const NetworkPlan& standing) {
    PlanTester& tester = *task_.tester;
    const double start = tester.now();
    const double seconds = task_.deadline - start;
    tester.set_deadline(task_.deadline);
    NetworkSource source = task_.source;
    source.in_f32 = by_rule_.in_f32;
    tester.select_network(source);
    NetworkPlan first = log_.leader().value_or(standing);
    first.in_f32 = by_rule_.in_f32;
    HONE_TRY(search_.start(first));

    // Confirming prepares both plans again, and its laps take two whole runs each.
    const double reserve =
        std::max(kConfirmingShare * seconds, 2 * kLeastConfirmingLaps * search_.seconds()) +
        std::min(tester.now() - start, kConfirmingShare * seconds);
    const double end = std::isfinite(seconds) ? task_.deadline - reserve : kForever;
    tester.set_deadline(end + reserve / 4);
    const Result<PlanSearch::Ending> ending = search_.run(end);
    if (!ending && !tester.is_out_of_time()) return ending.status();
    HONE_TRY(log_.store_status());
    tester.set_deadline(task_.deadline + kPlanGrace * seconds);

    Search done = asked_;
    report_.was_cut_short = !ending || *ending == PlanSearch::Ending::budget;
    if (!report_.was_cut_short) done.budget_seconds = Search::kNoBudget;
    if (!ending || *ending != PlanSearch::Ending::trial_limit) done.trial_limit = Search::kNoLimit;
    const NetworkPlan& leader = search_.leader().plan;
    const NetworkPlan incumbent = report_.choice ? standing : by_rule_;
    Status status = confirm(leader, incumbent, done);
    if (status || !store_status_ || tester.is_out_of_time() || leader == incumbent) return status;
    task_.options->warn(status.message());
    return confirm(incumbent, incumbent, done);
  }

  // For one of `parts` of the time that is left. A short search gets a short confirmation.
  RaceRules confirming_rules(bool is_one_plan, int parts) const {
    const Index more = is_one_plan ? 0 : 3 * std::min(asked_.trial_limit, kMostConfirmingLaps);
    const double lap = 2 * search_.seconds();
    const double seconds = std::isfinite(task_.deadline)
                               ? (task_.deadline - task_.tester->now()) / parts - lap
                               : std::max(kUnbudgetedConfirmingSeconds, kLeastConfirmingLaps * lap);
    return {static_cast<int>(std::min(kLeastConfirmingLaps + more, kMostConfirmingLaps)), seconds,
            false};
  }

  // Whole runs, with fresh samples.
  Result<PlanComparison> compare(const NetworkPlan& first, const NetworkPlan& second, int parts) {
    HONE_ASSIGN(const StepList a, StepList::of(*task_.graph, first, *task_.candidates));
    HONE_ASSIGN(const StepList b, StepList::of(*task_.graph, second, *task_.candidates));
    HONE_ASSIGN(Race race, search_.race(a, b, {.by_steps = false, .afresh = true}));
    if (race.outcome == Outcome::ok) {
      HONE_ASSIGN(race, search_.race(a, b, confirming_rules(first == second, parts)));
    }
    if (race.outcome != Outcome::ok) {
      return failure("confirming its plan: {}: {}", to_string(race.outcome), race.message);
    }
    std::array<std::vector<double>, 2> samples;
    for (const int side : {0, 1}) {
      for (const std::vector<double>& lap : race.laps[side]) samples[side].push_back(lap[0]);
    }
    return PlanComparison{paired_gain(samples[0], samples[1]),
                          {typical_seconds(samples[0]), typical_seconds(samples[1])}};
  }

  // The leader must clearly beat the incumbent, and the default too.
  Status confirm(const NetworkPlan& leader, const NetworkPlan& incumbent, Search done) {
    bool may_win = !report_.choice || leader != incumbent;
    if (may_win && incumbent != by_rule_ && leader != by_rule_) {
      HONE_ASSIGN(const PlanComparison result, compare(incumbent, leader, 3));
      may_win = result.second_wins();
    }
    if (may_win) {
      HONE_ASSIGN(const PlanComparison result, compare(by_rule_, leader, 1));
      done.ended_at = timestamp_now();
      if (leader != by_rule_ && result.second_wins()) {
        return choose(leader, result.seconds[1], result.gain, done);
      }
      if (incumbent == by_rule_ || leader == by_rule_)
        return choose(by_rule_, result.seconds[0], {}, done);
    }
    done.ended_at = timestamp_now();
    report_.state = JobReport::State::tuned;
    return store_status_ = task_.store->add_search(task_.setup(), task_.source.key, done);
  }

  Status choose(const NetworkPlan& plan, double seconds, Gain gain,
                const std::optional<Search>& done) {
    HONE_ASSIGN(const ChosenPlan steps, resolve_plan(*task_.graph, plan, *task_.candidates));
    report_.choice = Choice{task_.source.key,     plan.text(), steps.source_hash, seconds,
                            seconds * gain.ratio, gain,        timestamp_now()};
    report_.state = JobReport::State::tuned;
    return store_status_ = task_.store->choose(task_.setup(), *report_.choice, done);
  }

  const PlanTask& task_;
  Choices choices_;
  PlanLog log_;
  JobReport report_;
  PlanSearch search_;
  Search asked_;
  NetworkPlan by_rule_;
  Status store_status_;
};

}  // namespace

Result<JobReport> tune_plan(const PlanTask& task) {
  HONE_ASSIGN(Choices choices, task.store->choices());
  HONE_ASSIGN(PlanLog log, PlanLog::read(task));
  return PlanTuner(task, std::move(choices), std::move(log)).run();
}

}  // namespace hone::internal
