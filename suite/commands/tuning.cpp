#include "suite/commands/tuning.hpp"

#include <sched.h>
#include <unistd.h>

#include <algorithm>
#include <cmath>
#include <cstdio>

#include "reports/output.hpp"
#include "suite/files/process.hpp"
#include "tuner/runtime/network_lookup.hpp"
#include "tuner/worker/timing.hpp"

namespace hone::internal {
namespace {

// For the strategies that would otherwise try everything.
constexpr Index kTrials = 100;
constexpr Index kTrialsWithinBudget = 1000;

// Of a budget. The rest is for the layers as the networks don't run them, and other workloads.
constexpr double kShareOfSteps = 0.8;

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
    const std::string result =
        fmt::format("{:.2f}x after {}", progress.gain, counted(progress.trials, "trial"));
    if (progress.is_finished) {
      say(fmt::format("{} {}: {}", start, progress.problem->key(), result));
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

TuningJobs::TuningJobs(std::span<const Workload> workloads,
                       std::span<const std::unique_ptr<Device>> devices)
    : all(jobs_of(workloads)) {
  std::set<std::string> known;
  for (const Job& job : all) known.insert(job.problem.key());
  for (const Workload& workload : workloads) {
    for (const WholeNetwork& network : workload.networks) {
      for (const auto& device : devices) {
        for (Layer& step : problems_that_run(network.graph, device->info())) {
          steps.insert(step.problem.key());
          if (!known.insert(step.problem.key()).second) continue;
          all.push_back({std::move(step.problem), step.count});
        }
      }
    }
  }
}

void warn_if_nothing_was_tuned(const DeviceInfo& device, std::span<const JobReport> reports) {
  Index left = 0;
  Index trials = 0;
  for (const JobReport& report : reports) {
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

Result<std::unique_ptr<Tester>> Tuning::tester_for(const DeviceInfo& device) {
  WorkerOptions options = worker;
  options.command = own_command();
  options.command.emplace_back("worker");
  options.device = devices_.options_for(device.backend);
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

Result<Tuning::Reports> Tuning::run(const Catalog& catalog, Store& store, Relay& relay,
                                    const std::vector<Device*>& devices,
                                    std::span<const Job> jobs) {
  const auto lines = std::make_shared<ProgressLines>();
  TuneOptions options = search;
  options.progress = [&](const Progress& progress) {
    lines->show(progress);
    relay.send_if_due();
  };
  options.warn = worker.warn = [lines](const std::string& line) { lines->say("warning: " + line); };
  if (options.strategy == "guided" || options.strategy == "random") {
    options.trial_limit = std::isfinite(options.budget) ? kTrialsWithinBudget : kTrials;
  }
  if (trials > 0) options.trial_limit = trials;
  std::vector<DeviceUnderTest> tested_devices;
  for (Device* device : devices) {
    HONE_ASSIGN(std::unique_ptr<Tester> tester, tester_for(device->info()));
    tested_devices.push_back({device, std::move(tester)});
  }
  Result<Reports> reports = tune(catalog, store, std::move(tested_devices), jobs, options);
  lines->clear();
  HONE_TRY(relay.send());
  return reports;
}

Result<Tuning::Reports> Tuning::run_steps_first(const Catalog& catalog, Store& store, Relay& relay,
                                                const std::vector<Device*>& devices,
                                                const TuningJobs& jobs) {
  std::vector<std::size_t> steps;
  std::vector<std::size_t> rest;
  for (std::size_t i = 0; i < jobs.all.size(); ++i) {
    (jobs.steps.contains(jobs.all[i].problem.key()) ? steps : rest).push_back(i);
  }
  if (steps.empty() || rest.empty()) return run(catalog, store, relay, devices, jobs.all);

  const double budget = search.budget;
  const double start = monotonic_seconds() - search.spent;
  Reports reports(devices.size(), std::vector<JobReport>(jobs.all.size()));
  // A search is recorded with its part of `share`, which is thus the same in each run of a command.
  // It ends when `until` of the whole budget has gone.
  const auto tune_part = [&](const std::vector<std::size_t>& part, double share,
                             double until) -> Status {
    if (part.empty()) return {};
    std::vector<Job> own;
    own.reserve(part.size());
    for (const std::size_t i : part) own.push_back(jobs.all[i]);
    search.budget = share * budget;
    search.spent =
        monotonic_seconds() - start - (std::isfinite(budget) ? (until - share) * budget : 0);
    HONE_ASSIGN(Reports made, run(catalog, store, relay, devices, own));
    for (std::size_t device = 0; device < devices.size(); ++device) {
      for (std::size_t i = 0; i < part.size(); ++i) {
        JobReport& report = reports[device][part[i]];
        if (!report.choice) report = std::move(made[device][i]);
      }
    }
    return {};
  };
  HONE_TRY(tune_part(steps, kShareOfSteps, kShareOfSteps));
  const auto count = static_cast<double>(steps.size());
  std::erase_if(steps, [&](std::size_t i) {
    return std::ranges::all_of(reports, [i](const auto& each) {
      return each[i].choice || each[i].state == JobReport::State::failed;
    });
  });
  HONE_TRY(tune_part(steps, kShareOfSteps * static_cast<double>(steps.size()) / count, 1));
  HONE_TRY(tune_part(rest, 1 - kShareOfSteps, 1));
  return reports;
}

}  // namespace hone::internal
