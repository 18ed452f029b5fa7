#include <algorithm>
#include <atomic>
#include <csignal>

#include "kernels/core/candidates.hpp"
#include "kernels/core/text.hpp"
#include "kernels/verify/fixture.hpp"
#include "reports/output.hpp"
#include "suite/cli/letters.hpp"
#include "suite/commands/commands.hpp"
#include "suite/commands/device_command.hpp"
#include "suite/commands/tune_summary.hpp"
#include "suite/commands/tuning.hpp"
#include "tuner/search/strategy.hpp"
#include "tuner/worker/timing.hpp"
#include "tuner/worker/worker.hpp"

namespace hone::internal {
namespace {

std::atomic<bool> interrupted;
std::atomic<int> interrupting_signal;

// A second signal ends the process at once, which is just as safe for the database.
void on_signal(int number) {
  interrupting_signal = number;
  interrupted = true;
  std::signal(number, SIG_DFL);
}

// A problem that no device can take is a mistake in the input, to be found before a file is made.
// Those that aren't reached by `end` are found when their turn comes.
Status check_jobs(const Catalog& catalog, const std::vector<Job>& jobs,
                  const std::vector<std::unique_ptr<Device>>& devices, double end) {
  for (const Job& job : jobs) {
    if (monotonic_seconds() > end) break;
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

class TuneCommand final : public DeviceCommand {
 public:
  TuneCommand() : DeviceCommand(WorkloadArguments::Layouts::both) {}

  std::vector<Option> options() override {
    const Setter set_strategy = [this](const std::string& text) -> Status {
      tuning_.search.strategy = lower_case(text);
      if (std::ranges::count(kStrategies, tuning_.search.strategy) > 0) return {};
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
        {"--db", "FILE", "The database, which is made if need be", &database_, true, false,
         Forwarding::database},
        {"--budget", "TIME", "How long to take in all, such as 90s or 5m (no limit)",
         duration_setter(tuning_.search.budget)},
        {"--strategy", "NAME", "guided, exhaustive, random or launch (guided)", set_strategy},
        {"--trials", "N", "The most for each problem (guided and random: 100, or 1000 in a budget)",
         integer_setter(tuning_.trials, 1, kMaxElements)},
        {"--seed", "N", "Of the search's random choices (1)",
         integer_setter(tuning_.search.seed, 0, std::numeric_limits<Index>::max())},
        {"--shard", "I/N", "Tune only part I of N, counting from 1", set_shard},
        {"--retry-failed", "", "Try the configs that failed before again",
         &tuning_.search.retry_failed},
        {"--compilers", "N", "Processes that compile ahead (on a hardware GPU, the spare cores)",
         integer_setter(tuning_.compilers, 0, 256)},
        json_option(json_),
        relay_.option()};
    tuning_.declare_worker(options);
    workloads_.declare(options);
    devices_.declare(options);
    return options;
  }

  Status run_here() override {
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
    Status status;
    HONE_ASSIGN(const auto devices, devices_.open_all(status));
    TuningJobs work(*catalog, workloads, devices);
    if (shards_ > 1) work.shard(shard_, shards_);
    const std::vector<Job>& jobs = work.all;
    HONE_TRY(
        check_jobs(*catalog, jobs, devices, monotonic_seconds() + tuning_.search.survey_seconds()));

    TuneSummary summary{workloads, jobs};
    std::vector<Device*> tested_devices;
    for (const auto& device : devices) {
      tested_devices.push_back(device.get());
      summary.devices.push_back(device->info());
    }
    HONE_ASSIGN(Store store, Store::open(database_, Store::Access::create));
    for (const int number : {SIGINT, SIGTERM, SIGHUP}) {
      if (std::signal(number, on_signal) == SIG_IGN) std::signal(number, SIG_IGN);  // As by nohup.
    }
    tuning_.search.spent = monotonic_seconds() - start;
    tuning_.worker.interrupted = &interrupted;
    HONE_TRY(relay_.watch(store));
    HONE_ASSIGN(Tuning::Outcomes outcomes,
                tuning_.run(*catalog, store, relay_, tested_devices, work));
    summary.reports = std::move(outcomes.problems);
    for (std::size_t i = 0; i < work.networks.size(); ++i) {
      const WholeNetwork& network = *work.networks[i].whole;
      for (std::size_t device = 0; device < devices.size(); ++device) {
        summary.networks.push_back({network.key, device,
                                    default_steps(network, *catalog, *devices[device]),
                                    outcomes.plans[device][i]});
      }
    }

    json_ ? summary.print_json() : summary.print_tables();
    const auto report = [&](std::size_t device, const std::string& key, Status error) {
      if (error.ok()) return;
      if (!error.message().starts_with(key)) error = error.at(key);
      note(
          fmt::format("hone: {}: {}", to_string(summary.devices[device].backend), error.message()));
      status = graver(status, {error.code(), ""});
    };
    for (std::size_t device = 0; device < devices.size(); ++device) {
      warn_if_nothing_was_tuned(summary.devices[device], summary.reports[device],
                                outcomes.plans[device]);
      for (std::size_t i = 0; i < jobs.size(); ++i) {
        report(device, jobs[i].problem.key(), summary.reports[device][i].error);
      }
    }
    for (const auto& each : summary.networks) report(each.device, each.key, each.plan.error);
    return graver(status, flush_results());
  }

  std::string database_;
  Tuning tuning_{devices_};
  Relay relay_;
  Index shard_ = 1;
  Index shards_ = 1;
  bool json_ = false;
};

class WorkerCommand final : public Command {
 public:
  std::vector<Option> options() override { return {}; }
  Status run() override { return {static_cast<Code>(serve_tuner(*catalog, load_network)), ""}; }

 private:
  static Result<Graph> load_network(const NetworkSource& source) {
    DimensionLists sizes;
    for (const auto& [name, size] : source.dimensions) sizes[name] = {size};
    HONE_ASSIGN(LoadedModel model, load_model(source.path, sizes));
    return std::move(model.package.networks[0].graph);
  }
};

}  // namespace

std::unique_ptr<Command> tune_command() { return std::make_unique<TuneCommand>(); }
std::unique_ptr<Command> worker_command() { return std::make_unique<WorkerCommand>(); }

}  // namespace hone::internal
