#include <sched.h>
#include <unistd.h>

#include <algorithm>
#include <atomic>
#include <charconv>
#include <cmath>
#include <csignal>
#include <cstdio>
#include <filesystem>

#include "kernels/core/candidates.hpp"
#include "kernels/core/text.hpp"
#include "kernels/verify/fixture.hpp"
#include "suite/cli/letters.hpp"
#include "suite/cli/options.hpp"
#include "suite/cli/output.hpp"
#include "suite/commands/commands.hpp"
#include "suite/commands/tune_summary.hpp"
#include "tuner/search/strategy.hpp"
#include "tuner/search/timing.hpp"
#include "tuner/search/worker.hpp"

namespace hone::internal {
namespace {

// For the strategies that would otherwise try everything.
constexpr Index kTrials = 100;
constexpr Index kTrialsWithinBudget = 1000;

constexpr int kMostCompilers = 14;

std::atomic<bool> interrupted;
std::atomic<int> interrupting_signal;

// A second signal ends the process at once, which is just as safe for the database.
void on_signal(int number) {
  interrupting_signal = number;
  interrupted = true;
  std::signal(number, SIG_DFL);
}

// "90", "1.5h" or "2m30s".
Setter duration_setter(double& seconds) {
  return [&seconds](const std::string& typed) -> Status {
    std::string text = lower_case(typed);
    std::erase(text, ' ');
    seconds = 0;
    for (const char *at = text.data(), *end = at + text.size(); at < end;) {
      double number = 0;
      const char* stop = std::from_chars(at, end, number, std::chars_format::fixed).ptr;
      const char* next = std::find_if(stop, end, [](char c) { return c < 'a' || c > 'z'; });
      const std::string_view unit(stop, next);
      const double scale = unit == "s" || (unit.empty() && at == text.data() && stop == end) ? 1
                           : unit == "ms"                                                    ? 1e-3
                           : unit == "m" || unit == "min"                                    ? 60
                           : unit == "h"                                                     ? 3600
                                                                                             : 0;
      const bool is_sound = stop > at && scale > 0 && number >= 0;
      seconds = is_sound ? seconds + number * scale : 0;
      at = is_sound ? next : end;
    }
    if (seconds > 0 && std::isfinite(seconds)) return {};
    return bad_input("{} is not a length of time, such as 90s, 5m or 1h30m", quote(typed));
  };
}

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

// Where compilers leave their programs for the worker, if the user names no lasting place.
class TemporaryFolder {
 public:
  TemporaryFolder() = default;
  TemporaryFolder(const TemporaryFolder&) = delete;
  TemporaryFolder& operator=(const TemporaryFolder&) = delete;
  ~TemporaryFolder() {
    if (std::error_code ignored; !path_.empty()) std::filesystem::remove_all(path_, ignored);
  }

  Result<std::string> path() {
    if (!path_.empty()) return path_;
    std::string pattern = std::filesystem::temp_directory_path() / "hone-programs-XXXXXX";
    if (mkdtemp(pattern.data()) == nullptr) return failure("can't make {}; set TMPDIR", pattern);
    return path_ = pattern;
  }

 private:
  std::string path_;
};

// Two cores stay free for the worker and its driver.
int spare_cores() {
  cpu_set_t allowed{};
  sched_getaffinity(0, sizeof allowed, &allowed);
  return std::clamp(CPU_COUNT(&allowed) - 2, 0, kMostCompilers);
}

// A problem that no device can take is a mistake in the input, to be found before a file is made.
Status check_jobs(const Catalog& catalog, const std::vector<Job>& jobs,
                  const std::vector<std::unique_ptr<Device>>& devices) {
  for (const Job& job : jobs) {
    Status status;
    for (const auto& device : devices) {
      status = Candidates::of(catalog, job.problem, *device).status();
      if (status.ok()) break;
    }
    HONE_TRY(status);
    HONE_TRY(Fixture::check_host_memory(job.problem));
  }
  return {};
}

class TuneCommand final : public Command {
 public:
  std::vector<Option> options() override {
    const Setter set_strategy = [this](const std::string& text) -> Status {
      tuning_.strategy = lower_case(text);
      if (std::ranges::count(kStrategies, tuning_.strategy) > 0) return {};
      return bad_input("{} is not one of {}", quote(text),
                       join({kStrategies.begin(), kStrategies.end()}, ", "));
    };
    const Setter set_shard = [this](const std::string& text) -> Status {
      const std::vector<std::string_view> sides = split(text, '/');
      shard_ = parse_integer(sides.front()).value_or(0);
      shards_ = parse_integer(sides.back()).value_or(0);
      if (sides.size() == 2 && shard_ >= 1 && shard_ <= shards_) return {};
      return bad_input("{} is not I/N with I from 1 to N, such as 2/4", quote(text));
    };
    std::vector<Option> options{
        {"--db", "FILE", "The database, which is made if need be", &database_, true},
        {"--budget", "TIME", "How long to take in all, such as 90s or 5m (no limit)",
         duration_setter(tuning_.budget)},
        {"--strategy", "NAME", "guided, exhaustive, random or launch (guided)", set_strategy},
        {"--trials", "N", "The most for each problem (guided and random: 100, or 1000 in a budget)",
         integer_setter(trials_, 1, kMaxElements)},
        {"--seed", "N", "Of the search's random choices (1)",
         integer_setter(tuning_.seed, 0, std::numeric_limits<Index>::max())},
        {"--shard", "I/N", "Tune only part I of N, counting from 1", set_shard},
        {"--retry-failed", "", "Try the configs that failed before again", &tuning_.retry_failed},
        {"--compile-timeout", "TIME", "For preparing one config (60s)",
         duration_setter(worker_.compile_timeout)},
        {"--run-timeout", "TIME", "For verifying and timing one config (30 times the default's)",
         duration_setter(worker_.run_timeout)},
        {"--compilers", "N", "Processes that compile ahead (on a hardware GPU, the spare cores)",
         integer_setter(compilers_, 0, 256)},
        {"--program-cache", "DIR", "Keep compiled GPU programs here for later runs",
         &program_cache_},
        json_option(json_)};
    workloads_.declare(options);
    devices_.declare(options);
    return options;
  }

  Status run() override {
    Status status = tune_and_report();
    if (!interrupted) return status;
    note("hone: interrupted; the same command resumes");
    std::raise(interrupting_signal);
    return status;
  }

 private:
  Status tune_and_report() {
    const double start = monotonic_seconds();
    HONE_ASSIGN(const std::vector<Workload> workloads, workloads_.load());
    std::vector<Job> jobs;
    for (Layer& layer : distinct_layers(workloads))
      jobs.push_back({std::move(layer.problem), layer.count});
    if (shards_ > 1) jobs = shard_of(std::move(jobs), shard_, shards_);
    Status status;
    HONE_ASSIGN(const auto devices, devices_.open_all(status));
    const Catalog catalog = builtin_variants();
    HONE_TRY(check_jobs(catalog, jobs, devices));

    ProgressLines lines;
    tuning_.progress = [&](const Progress& progress) { lines.show(progress); };
    tuning_.warn = worker_.warn = [&](const std::string& line) { lines.say("warning: " + line); };
    if (tuning_.strategy == "guided" || tuning_.strategy == "random") {
      tuning_.trial_limit = std::isfinite(tuning_.budget) ? kTrialsWithinBudget : kTrials;
    }
    if (trials_ > 0) tuning_.trial_limit = trials_;

    TemporaryFolder programs;
    TuneSummary summary{workloads, jobs};
    std::vector<Station> stations;
    for (const auto& device : devices) {
      HONE_ASSIGN(WorkerOptions options, worker_options(device->info(), programs));
      stations.push_back({device.get(), make_worker_tester(device->info(), std::move(options))});
      summary.devices.push_back(device->info());
    }
    HONE_ASSIGN(Store store, Store::open(database_, Store::Access::create));
    for (const int number : {SIGINT, SIGTERM, SIGHUP}) {
      if (std::signal(number, on_signal) == SIG_IGN) std::signal(number, SIG_IGN);  // As by nohup.
    }
    std::signal(SIGXFSZ, SIG_IGN);  // A limit on file size then reads as a full disk.
    tuning_.spent = monotonic_seconds() - start;
    HONE_ASSIGN(summary.reports, tune(catalog, store, std::move(stations), jobs, tuning_));
    lines.clear();

    json_ ? summary.print_json() : summary.print_tables();
    for (std::size_t device = 0; device < devices.size(); ++device) {
      for (std::size_t i = 0; i < jobs.size(); ++i) {
        Status error = summary.reports[device][i].error;
        if (error.ok()) continue;
        if (!error.message().starts_with(jobs[i].problem.key()))
          error = error.at(jobs[i].problem.key());
        note(fmt::format("hone: {}: {}", to_string(summary.devices[device].backend),
                         error.message()));
        status = graver(status, {error.code(), ""});
      }
    }
    return graver(status, flush_results());
  }

  Result<WorkerOptions> worker_options(const DeviceInfo& device, TemporaryFolder& programs) const {
    WorkerOptions options = worker_;
    // This stays the running program even if its file is replaced meanwhile.
    options.command = {"/proc/self/exe", "worker"};
    options.device = devices_.options_for(device.backend);
    options.interrupted = &interrupted;
    if (device.backend == Backend::cpu) return options;
    // A software GPU runs on the cores that compilers would take.
    options.compilers = compilers_.value_or(device.is_software ? 0 : spare_cores());
    options.device.program_cache = program_cache_;
    if (program_cache_.empty() && options.compilers > 0) {
      HONE_ASSIGN(options.device.program_cache, programs.path());
    }
    return options;
  }

  WorkloadArguments workloads_{WorkloadArguments::Layouts::both};
  DeviceArguments devices_;
  std::string database_;
  TuneOptions tuning_;
  WorkerOptions worker_;
  Index trials_ = 0;
  Index shard_ = 1;
  Index shards_ = 1;
  std::optional<int> compilers_;
  std::string program_cache_;
  bool json_ = false;
};

class WorkerCommand final : public Command {
 public:
  std::vector<Option> options() override { return {}; }
  Status run() override { return {static_cast<Code>(serve_tuner(builtin_variants())), ""}; }
};

}  // namespace

std::unique_ptr<Command> tune_command() { return std::make_unique<TuneCommand>(); }
std::unique_ptr<Command> worker_command() { return std::make_unique<WorkerCommand>(); }

}  // namespace hone::internal
