#include <algorithm>
#include <atomic>
#include <cmath>
#include <csignal>

#include "kernels/core/candidates.hpp"
#include "kernels/core/letters.hpp"
#include "kernels/core/text.hpp"
#include "kernels/verify/fixture.hpp"
#include "reports/output.hpp"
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
    const Setter set_tolerance = [this](const std::string& text) -> Status {
      char* end = nullptr;
      tolerance_ = std::strtod(text.c_str(), &end);
      if (*end == '\0' && std::isnormal(*tolerance_) && *tolerance_ > 0) return {};
      return bad_input("{} is not a number above zero, such as 1e-2", quote(text));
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
        {"--samples", "FOLDER",
         "With --math f16: inputs as .npy files, on which to measure the error", &samples_, false,
         false, Forwarding::stays},
        {"--sample-file", "", "", &sample_files_},
        {"--tolerance", "SHARE", "The most error on those, of an output's largest magnitude (1e-2)",
         set_tolerance},
        json_option(json_),
        relay_.option()};
    tuning_.declare_worker(options);
    workloads_.declare(options);
    devices_.declare(options);
    return options;
  }

  Status check_options() const override {
    if (samples_.empty() && sample_files_.empty()) {
      return tolerance_ ? bad_input("--tolerance goes with --samples") : Status{};
    }
    if (workloads_.loading.defaults.math != DataType::f16)
      return bad_input("--samples goes with --math f16");
    if (workloads_.sources.size() == 1 && is_model_file(workloads_.sources[0])) return {};
    return bad_input("--samples goes with one model");
  }

  Status run_there() override {
    if (!samples_.empty()) {
      HONE_ASSIGN(const std::vector<Workload> workloads,
                  load_workloads(workloads_.sources, workloads_.loading));
      HONE_TRY(load_samples(workloads[0]).status());
      for (const std::string& path : sample_files_)
        given.push_back({"--sample-file", path, Forwarding::input});
    }
    return DeviceCommand::run_there();
  }

  Status run_here() override {
    Status status = tune_and_report();
    if (!interrupted) return status;
    note("hone: interrupted; the same command resumes");
    std::raise(interrupting_signal);
    return status;
  }

 private:
  using Samples = std::vector<std::vector<Sample>>;  // For each of the model's sizes.

  Result<Samples> load_samples(const Workload& model) {
    if (samples_.empty() && sample_files_.empty()) return Samples{};
    if (model.networks.empty()) return bad_input("--samples: hone can't run {} whole", model.name);
    if (sample_files_.empty()) {
      HONE_ASSIGN(sample_files_, sample_files(samples_, model.networks[0].graph));
    }
    std::vector<const Graph*> graphs(model.networks.size());
    std::ranges::transform(model.networks, graphs.begin(),
                           [](const WholeNetwork& each) { return &each.graph; });
    return read_samples(sample_files_, graphs);
  }

  // Before tuning, so that it tunes the steps that will run, and after, since a config that wins
  // may be less exact than the one that it replaces.
  Result<std::optional<Accuracy>> hold_to_tolerance(const Workload& model, const Samples& samples,
                                                    const WholeNetwork& network, Device& device,
                                                    Store& store, bool is_first) const {
    constexpr double kUsualTolerance = 1e-2;
    if (samples.empty()) return std::optional<Accuracy>();
    Result<Accuracy> accuracy =
        AccuracyCheck(network, samples[&network - model.networks.data()],
                      tolerance_.value_or(kUsualTolerance), *catalog, device, store)
            .enforce(is_first);
    if (!accuracy) return accuracy.status().at(network.key);
    return std::optional(*std::move(accuracy));
  }

  Status tune_and_report() {
    const double start = monotonic_seconds();
    HONE_ASSIGN(const std::vector<Workload> workloads, load());
    HONE_ASSIGN(const Samples samples, load_samples(workloads[0]));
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
    HONE_TRY(relay_.watch(store));
    for (const TuningJobs::Network& network : work.networks) {
      for (Device* device : tested_devices)
        HONE_TRY(hold_to_tolerance(workloads[0], samples, *network.whole, *device, store, true)
                     .status());
    }
    for (const int number : {SIGINT, SIGTERM, SIGHUP}) {
      if (std::signal(number, on_signal) == SIG_IGN) std::signal(number, SIG_IGN);  // As by nohup.
    }
    tuning_.search.spent = monotonic_seconds() - start;
    tuning_.worker.interrupted = &interrupted;
    HONE_ASSIGN(Tuning::Outcomes outcomes,
                tuning_.run(*catalog, store, relay_, tested_devices, work));
    summary.reports = std::move(outcomes.problems);
    for (std::size_t i = 0; i < work.networks.size(); ++i) {
      const WholeNetwork& network = *work.networks[i].whole;
      for (std::size_t device = 0; device < devices.size(); ++device) {
        summary.networks.push_back({network.key, device,
                                    default_steps(network, *catalog, *devices[device]),
                                    outcomes.plans[device][i]});
        HONE_ASSIGN(
            summary.networks.back().accuracy,
            hold_to_tolerance(workloads[0], samples, network, *devices[device], store, false));
      }
    }
    if (!samples.empty()) HONE_TRY(relay_.send());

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
  std::string samples_;
  std::vector<std::string> sample_files_;  // As --target sends them.
  std::optional<double> tolerance_;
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
    HONE_ASSIGN(LoadedModel model, load_model(source.path, sizes, source.math));
    return std::move(model.package.networks[0].graph);
  }
};

}  // namespace

std::unique_ptr<Command> tune_command() { return std::make_unique<TuneCommand>(); }
std::unique_ptr<Command> worker_command() { return std::make_unique<WorkerCommand>(); }

}  // namespace hone::internal
