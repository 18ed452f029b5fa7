#include "tuner/worker/plan_runner.hpp"

#include <algorithm>

#include "tuner/worker/step_timing.hpp"

namespace hone::internal {
namespace {

// A shorter run is done once untimed, since the other plan's has had the caches.
constexpr double kShortRunSeconds = 20e-3;

// No step counts for less than this share of the mean.
constexpr double kLeastStepShare = 0.01;

}  // namespace

Result<std::unique_ptr<PlanRunner>> PlanRunner::make(Graph optimised, const Catalog& catalog,
                                                     Device& device) {
  HONE_ASSIGN(PortBuffers ports, PortBuffers::make(optimised, device, seeded_inputs(optimised)));
  auto runner = std::make_unique<PlanRunner>(std::move(optimised), CandidateCache(catalog, device),
                                             std::move(ports));
  HONE_TRY(runner->run_default());
  return runner;
}

Status PlanRunner::run_default() {
  const std::string plan = NetworkPlan{}.text();
  HONE_TRY(enter({plan, plan}, false));
  Runner& runner = runners_.at(plan);
  HONE_ASSIGN(expected_, ports_.run_and_read(runner.session));
  HONE_TRY(start_watch(runner));
  seconds_ = runner.watch->latest();
  const std::size_t steps = std::max<std::size_t>(runner.session.network().step_count(), 1);
  floor_ = kLeastStepShare * seconds_ / static_cast<double>(steps);
  if (ports_.device().info().backend == Backend::cpu) return {};
  std::vector<std::vector<double>> runs(seconds_ < kShortRunSeconds ? 9 : 1);
  for (std::vector<double>& run : runs) {
    HONE_ASSIGN(run, time_steps(runner.session, ports_));
    HONE_ASSIGN(const double whole, runner.watch->sample());
    seconds_ = std::min(seconds_, whole);
  }
  wait_ = wait_within(median_steps(runs), seconds_, floor_);
  return {};
}

Status PlanRunner::enter(const Plans& plans, bool afresh) {
  if (afresh) runners_.clear();
  for (const std::string& text : plans) {
    if (runners_.contains(text)) continue;
    const NetworkPlan plan = NetworkPlan::parse(text);
    HONE_ASSIGN(auto network,
                PreparedNetwork::make(apply_plan(graph_, plan, candidates_), candidates_,
                                      std::bind_front(&NetworkPlan::config_for, &plan), &shared_));
    HONE_ASSIGN(Session session, Session::make(std::move(network)));
    runners_.emplace(text, Runner{std::move(session)});
  }
  std::erase_if(runners_,
                [&](const auto& each) { return std::ranges::count(plans, each.first) == 0; });
  std::erase_if(shared_, [](const auto& each) { return each.second.expired(); });
  return {};
}

Status PlanRunner::start_watch(Runner& runner) const {
  HONE_ASSIGN(runner.watch, Stopwatch::calibrate(ports_.device(), [this, &runner] {
                return runner.session.run(ports_.inputs(), ports_.outputs());
              }));
  return {};
}

Result<std::vector<double>> PlanRunner::lap(Runner& runner, bool by_steps) const {
  if (!by_steps) {
    HONE_ASSIGN(const double whole, runner.watch->sample_after_other_work());
    return std::vector{whole};
  }
  if (seconds_ < kShortRunSeconds) HONE_TRY(time_steps(runner.session, ports_).status());
  HONE_ASSIGN(std::vector<double> steps, time_steps(runner.session, ports_));
  for (double& step : steps) step = std::max(step - wait_, floor_);
  return steps;
}

Result<Race> PlanRunner::race(const Plans& plans, const RaceRules& rules) {
  for (const std::string& plan : plans) {
    if (!runners_.contains(plan)) return failure("the plan has not been prepared");
    Runner& runner = runners_.at(plan);
    if (runner.watch) continue;
    HONE_ASSIGN(const std::vector<Bytes> outputs, ports_.run_and_read(runner.session));
    HONE_TRY(compare_outputs(graph_, outputs, expected_).status());
    HONE_TRY(start_watch(runner));
  }
  Race race;
  const double end = monotonic_seconds() + rules.seconds;
  for (int round = 0; round < 2 || (round < rules.laps && monotonic_seconds() < end); ++round) {
    for (const int side : {round % 2, 1 - round % 2}) {
      HONE_ASSIGN(race.laps[side].emplace_back(), lap(runners_.at(plans[side]), rules.by_steps));
    }
  }
  return race;
}

}  // namespace hone::internal
