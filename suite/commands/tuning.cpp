#include "suite/commands/tuning.hpp"

#include <sched.h>
#include <unistd.h>

#include <algorithm>
#include <cmath>
#include <cstdio>
#include <map>

#include "reports/output.hpp"
#include "suite/files/process.hpp"
#include "tuner/runtime/network_lookup.hpp"
#include "tuner/worker/timing.hpp"

namespace hone::internal {
namespace {

// For the strategies that would otherwise try everything.
constexpr Index kTrials = 100;
constexpr Index kTrialsWithinBudget = 1000;

// Of a budget, where there are networks. A search in place tries a config for every step at once,
// so it gets more than the steps do alone. The rest is for layers that no network runs.
constexpr double kShareOfSteps = 0.3;
constexpr double kShareOfPlans = 0.65;

constexpr int kMostCompilers = 14;

std::string format_duration(double seconds) {
  const auto whole = static_cast<Index>(std::ceil(std::min(seconds, 1e9)));
  if (whole < 60) return fmt::format("{}s", whole);
  if (whole < 3600) return fmt::format("{}m{:02}s", whole / 60, whole % 60);
  return fmt::format("{}h{:02}m", whole / 3600, whole / 60 % 60);
}

// A line for each problem that ends. In between, a terminal gets one line that changes, and a log
// gets a line now and then.
class ProgressLines {
 public:
  void show(const Progress& progress) {
    const std::string start =
        fmt::format("{} {}/{}, {} left:", to_string(progress.device->backend), progress.number,
                    progress.jobs, format_duration(progress.seconds_left));
    show(start, progress.problem->key(), progress.trials, progress.gain, progress.is_finished);
  }

  void show(const std::string& start, const std::string& key, Index trials, double gain,
            bool is_finished) {
    const std::string result = fmt::format("{:.2f}x after {}", gain, counted(trials, "trial"));
    if (is_finished) {
      say(fmt::format("{} {}: {}", start, key, result));
    } else if (monotonic_seconds() - shown_at_ > (is_terminal_ ? 0.1 : 15)) {
      const std::string line = fmt::format("{} {} so far", start, result);
      if (!is_terminal_) return say(line);
      std::fputs(("\r\033[K" + line).c_str(), stderr);
      shown_at_ = monotonic_seconds();
    }
  }

  void say(const std::string& line) {
    clear();
    note(line);
    shown_at_ = monotonic_seconds();
  }

  void clear() const {
    if (is_terminal_) std::fputs("\r\033[K", stderr);
  }

 private:
  bool is_terminal_ = isatty(STDERR_FILENO) != 0;
  double shown_at_ = monotonic_seconds();
};

// Two cores stay free for the worker and its driver.
int spare_cores() {
  cpu_set_t allowed{};
  sched_getaffinity(0, sizeof allowed, &allowed);
  return std::clamp(CPU_COUNT(&allowed) - 2, 0, kMostCompilers);
}

}  // namespace

std::vector<Job> jobs_of(std::span<const Workload> workloads) {
  std::vector<Job> jobs;
  for (Layer& layer : distinct_layers(workloads))
    jobs.push_back({std::move(layer.problem), layer.count});
  return jobs;
}

std::vector<Layer> default_steps(const WholeNetwork& network, const Catalog& catalog,
                                 Device& device) {
  CandidateCache candidates(catalog, device);
  return problems_that_run(apply_plan(network.graph, {}, candidates), device.info());
}

TuningJobs::TuningJobs(const Catalog& catalog, std::span<const Workload> workloads,
                       std::span<const std::unique_ptr<Device>> devices)
    : all(jobs_of(workloads)) {
  const std::size_t layers = all.size();
  std::map<std::string, std::size_t> places;
  for (const Job& job : all) places.emplace(job.problem.key(), places.size());
  for (const Workload& workload : workloads) {
    for (const WholeNetwork& network : workload.networks) {
      networks.push_back(
          {&network, {workload.name, network.dimensions, plan_key(network.graph), network.math}});
      for (const auto& device : devices) {
        for (Layer& step : default_steps(network, catalog, *device)) {
          steps.insert(step.problem.key());
          const auto [known, is_new] = places.emplace(step.problem.key(), all.size());
          if (is_new) all.push_back({std::move(step.problem), step.count});
          if (known->second >= layers)
            all[known->second].backends.push_back(device->info().backend);
        }
      }
    }
  }
}

void TuningJobs::shard(Index number, Index parts) {
  all = shard_of(std::move(all), number, parts);
  std::ranges::stable_sort(networks, {}, [](const Network& each) { return each.source.key; });
  for (Index place = 0; Network & network : std::exchange(networks, {})) {
    if (place++ % parts == number - 1) networks.push_back(std::move(network));
  }
}

void warn_if_nothing_was_tuned(const DeviceInfo& device, std::span<const JobReport> problems,
                               std::span<const JobReport> plans) {
  if (std::ranges::count(plans, JobReport::State::tuned, &JobReport::state) > 0) return;
  Index left = 0;
  Index trials = 0;
  for (const JobReport& report : problems) {
    if (report.state == JobReport::State::tuned) return;
    left += report.state == JobReport::State::left ? 1 : 0;
    trials += report.trials;
  }
  if (left == 0) return;
  note(
      fmt::format("warning: nothing was tuned on {}, after {} and with {} left; run it again, or "
                  "with a larger budget",
                  device.name, counted(trials, "trial"), counted(left, "problem")));
}

Tuning::Tuning(const DeviceArguments& devices) : devices_(devices) {
  worker.warn = [](const std::string& line) { note("warning: " + line); };
}

void Tuning::declare_worker(std::vector<Option>& options) {
  options.insert(
      options.end(),
      {{"--compile-timeout", "TIME", "For preparing one config (60s)",
        duration_setter(worker.compile_timeout)},
       {"--run-timeout", "TIME", "For verifying and timing one config (30 times the default's)",
        duration_setter(worker.run_timeout)},
       {"--lock-timeout", "TIME", "For another hone to leave a device (30m)",
        duration_setter(worker.lock_timeout)},
       {"--program-cache", "DIR", "Keep compiled GPU programs here for later runs",
        &program_cache_}});
}

Result<std::unique_ptr<PlanTester>> Tuning::tester_for(const Catalog& catalog,
                                                       const DeviceInfo& device) {
  WorkerOptions options = worker;
  options.command = own_command();
  options.command.emplace_back("worker");
  options.device = devices_.options_for(device.backend);
  for (const auto& kernel : kernels_in(catalog)) {
    if (kernel->backend == device.backend) options.kernels.push_back(kernel->declaration.text());
  }
  if (device.backend != Backend::cpu) {
    // A software GPU runs on the cores that compilers would take.
    options.compilers = compilers.value_or(device.is_software ? 0 : spare_cores());
    options.device.program_cache = program_cache_;
    if (program_cache_.empty() && options.compilers > 0) {
      HONE_ASSIGN(options.device.program_cache, programs_.path());
    }
  }
  return make_worker_tester(device, std::move(options));
}

// What the parts of one run share.
struct Tuning::Round {
  const Catalog& catalog;
  Store& store;
  Relay& relay;
  const std::vector<Device*>& devices;
  std::shared_ptr<ProgressLines> lines = std::make_shared<ProgressLines>();
};

TuneOptions Tuning::options_for(const Round& round, double budget, bool is_for_network) const {
  TuneOptions options = search;
  options.budget = budget;
  options.progress = [&round](const Progress& progress) {
    round.lines->show(progress);
    round.relay.send_if_due();
  };
  options.warn = worker.warn;
  if (options.strategy == "guided" || options.strategy == "random") {
    options.trial_limit = std::isfinite(budget) ? kTrialsWithinBudget : kTrials;
  }
  if (trials > 0) options.trial_limit = trials;
  // A network's step has half its trials alone, and half in its place.
  if (is_for_network && options.trial_limit != Search::kNoLimit) {
    options.trial_limit = divide_up(options.trial_limit, 2);
  }
  return options;
}

// In both of these, a search is recorded with its part of the budget, which is the same in each run
// of a command. It is over by `end`.
Result<Tuning::Reports> Tuning::tune_problems(const Round& round, std::span<const Job> jobs,
                                              TuneOptions options, double end) {
  const double budget = options.budget;
  options.spent = std::isfinite(budget) ? budget - (end - monotonic_seconds()) : 0;
  std::vector<DeviceUnderTest> tested_devices;
  for (Device* device : round.devices) {
    HONE_ASSIGN(std::unique_ptr<Tester> tester, tester_for(round.catalog, device->info()));
    tested_devices.push_back({device, std::move(tester)});
  }
  Result<Reports> reports =
      tune(round.catalog, round.store, std::move(tested_devices), jobs, options);
  round.lines->clear();
  HONE_TRY(round.relay.send());
  return reports;
}

Result<Tuning::Reports> Tuning::tune_plans(const Round& round,
                                           std::span<const TuningJobs::Network> networks,
                                           double budget, double end) {
  auto left = static_cast<double>(networks.size() * round.devices.size());
  TuneOptions options = options_for(round, budget / left, true);
  // One of a step's trials in place is its default's, which takes no race.
  if (options.trial_limit > 1 && options.trial_limit != Search::kNoLimit) --options.trial_limit;
  Reports reports;
  for (Device* device : round.devices) {
    CandidateCache candidates(round.catalog, *device);
    HONE_ASSIGN(const std::unique_ptr<PlanTester> tester,
                tester_for(round.catalog, device->info()));
    reports.emplace_back();
    for (const TuningJobs::Network& network : networks) {
      const double now = monotonic_seconds();
      const std::string start = fmt::format("{} plan of", to_string(device->info().backend));
      const std::string& name = network.whole->key;
      PlanTask task{&network.whole->graph,
                    network.source,
                    &candidates,
                    &round.store,
                    tester.get(),
                    &options,
                    now + (end - now) / left--};
      task.progress = [&](Index count, double gain) {
        round.lines->show(fmt::format("{} {}:", start, name), name, count, gain, false);
        round.relay.send_if_due();
      };
      HONE_ASSIGN(const JobReport report, tune_plan(task));
      if (report.state == JobReport::State::tuned) {
        round.lines->show(start, name, report.trials, report.choice->gain.ratio, true);
      }
      reports.back().push_back(report);
    }
  }
  round.lines->clear();
  HONE_TRY(round.relay.send());
  return reports;
}

Result<Tuning::Outcomes> Tuning::run(const Catalog& catalog, Store& store, Relay& relay,
                                     const std::vector<Device*>& devices, const TuningJobs& jobs) {
  const Round round{catalog, store, relay, devices};
  worker.warn = [lines = round.lines](const std::string& line) { lines->say("warning: " + line); };
  const double budget = search.budget;
  const double start = monotonic_seconds() - search.spent;
  Outcomes outcomes{Reports(devices.size(), std::vector<JobReport>(jobs.all.size())),
                    Reports(devices.size())};
  const auto tune_part = [&](const std::vector<std::size_t>& part, double share,
                             double until) -> Status {
    if (part.empty()) return {};
    std::vector<Job> own;
    own.reserve(part.size());
    for (const std::size_t i : part) own.push_back(jobs.all[i]);
    const bool are_steps = jobs.steps.contains(own[0].problem.key());
    HONE_ASSIGN(Reports made,
                tune_problems(round, own, options_for(round, share * budget, are_steps),
                              start + until * budget));
    for (std::size_t device = 0; device < devices.size(); ++device) {
      for (std::size_t i = 0; i < part.size(); ++i) {
        JobReport& report = outcomes.problems[device][part[i]];
        if (!report.choice) report = std::move(made[device][i]);
      }
    }
    return {};
  };

  std::vector<std::size_t> steps;
  std::vector<std::size_t> rest;
  for (std::size_t i = 0; i < jobs.all.size(); ++i) {
    (jobs.steps.contains(jobs.all[i].problem.key()) ? steps : rest).push_back(i);
  }
  const double of_steps = steps.empty() ? 0 : kShareOfSteps;
  const double of_networks = of_steps + (jobs.networks.empty() ? 0 : kShareOfPlans);
  HONE_TRY(tune_part(steps, of_steps, of_steps));
  if (!jobs.networks.empty()) {
    HONE_ASSIGN(outcomes.plans, tune_plans(round, jobs.networks, kShareOfPlans * budget,
                                           start + (rest.empty() ? 1 : of_networks) * budget));
  }
  // Any time that the plans have left goes first to the steps that still have no choice.
  const auto count = static_cast<double>(steps.size());
  std::erase_if(steps, [&](std::size_t i) {
    return std::ranges::all_of(outcomes.problems, [i](const auto& each) {
      return each[i].choice || each[i].state != JobReport::State::left;
    });
  });
  HONE_TRY(
      tune_part(steps, of_steps * static_cast<double>(steps.size()) / std::max(count, 1.0), 1));
  HONE_TRY(tune_part(rest, 1 - of_networks, 1));
  return outcomes;
}

}  // namespace hone::internal
