#include <unistd.h>

#include <array>

#include "kernels/core/text.hpp"
#include "reports/output.hpp"
#include "suite/bench/cooling.hpp"
#include "suite/cli/build.hpp"
#include "suite/commands/commands.hpp"
#include "suite/commands/device_command.hpp"
#include "suite/commands/nightly_benchmarks.hpp"

namespace hone::internal {
namespace {

using Devices = std::vector<std::unique_ptr<Device>>;

std::string host_name() {
  std::array<char, 256> name{};
  gethostname(name.data(), name.size() - 1);
  return name.data();
}

class NightlyCommand final : public DeviceCommand {
 public:
  NightlyCommand() : DeviceCommand(WorkloadArguments::Layouts::both) {}

  std::vector<Option> options() override {
    std::vector<Option> options{
        {.name = "--db",
         .value_name = "FILE",
         .help = "The database, which is made if need be",
         .target = &database_,
         .is_required = true,
         .forwarding = Forwarding::database},
        {"--label", "TEXT", "The run's name (the date and time)", name_setter(run_.label)},
        {.name = "--unit",
         .value_name = "NAME",
         .help = "The physical device (the host name, or the target's)",
         .target = name_setter(run_.unit),
         .forwarding = Forwarding::stays},
        {"--commit", "TEXT", "What is being measured (the commit that hone was built from)",
         name_setter(run_.commit)},
        {"--retune", "TIME", "First tune what is stale or missing, for at most this long",
         duration_setter(retune_)},
        {"--cool-down", "TIME", "The longest to wait for a throttled device each time (60s)",
         duration_setter(cool_down_)},
        json_option(json_),
        {"--sysfs", "", "", &sysfs_},
        // A device's clock may be wrong, and it doesn't know that it is a target.
        {"--started-at", "", "",
         integer_setter(run_.started_at, 1, std::numeric_limits<Index>::max())},
        {"--options", "", "", &run_.options},
        relay_.option()};
    benchmarks_.call_pattern.declare(options);
    tuning_.declare_worker(options);
    workloads_.declare(options);
    devices_.declare(options);
    return options;
  }

  std::string_view passed_prefix() const override { return "--benchmark_"; }

 private:
  Status begin() {
    if (run_.started_at == 0) run_.started_at = timestamp_now();
    if (run_.label.empty()) run_.label = format_date(run_.started_at);
    if (run_.unit.empty()) run_.unit = devices_.target ? devices_.target->unit() : host_name();
    if (run_.options.empty()) run_.options = device_options_in(given);
    run_.mode = benchmarks_.call_pattern.text();

    // Many short repetitions, spread over the run, find a shared machine's quiet moments.
    std::vector<std::string> flags{
        "--benchmark_time_unit=us", "--benchmark_repetitions=30", "--benchmark_min_time=0.003",
        "--benchmark_enable_random_interleaving=true",
        json_ ? "--benchmark_format=json" : "--benchmark_display_aggregates_only=true"};
    flags.insert(flags.end(), passed.begin(), passed.end());
    return configure_benchmarks(flags);
  }

  Status run_there() override {
    HONE_TRY(begin());
    std::optional<Store> store;
    HONE_ASSIGN(RemoteCommand remote, make_remote_command(store, retune_ > 0));

    remote.arguments.insert(remote.arguments.end(),
                            {"--unit=" + run_.unit, "--options=" + run_.options,
                             fmt::format("--started-at={}", run_.started_at)});
    HONE_TRY(store->record(run_));
    Status status = remote.run(*devices_.target, devices_.bundle);
    const bool is_dead = status.code() == Code::unavailable && !status.message().empty();
    HONE_TRY(store->end_run(run_, is_dead ? RunState::dead : RunState::failed,
                            status.message().empty() ? remote.last_words : status.message()));
    return status;
  }

  Status run_here() override {
    HONE_TRY(begin());
    if (run_.commit.empty()) run_.commit = built_commit();
    run_.compiler = built_with();
    HONE_ASSIGN(const std::vector<Workload> workloads, workloads_.load());
    Status missing;
    const Result<Devices> devices = devices_.open_all(missing);
    if (devices.status().code() == Code::bad_input) return devices.status();
    HONE_ASSIGN(Store store, Store::open(database_, Store::Access::create));
    HONE_TRY(relay_.watch(store));
    Cooling cooling(sysfs_, cool_down_, run_);
    HONE_TRY(store.record(run_));

    NightlyBenchmarks night(store, relay_, run_);
    const Status status = devices ? measure(store, *devices, workloads, cooling, night)
                                  : unavailable("none of the backends asked for is available");
    run_.state = status ? RunState::finished : RunState::failed;
    run_.message =
        status && !missing ? "a backend that was asked for is unavailable" : status.message();
    HONE_TRY(store.record(run_));
    HONE_TRY(relay_.send());
    HONE_TRY(status);
    note(fmt::format("stored the run {} of {}; `hone compare --db {}` judges it", run_.label,
                     run_.unit, database_));
    return graver(night.outcome(), missing);
  }

  Status measure(Store& store, const Devices& devices, std::span<const Workload> workloads,
                 Cooling& cooling, NightlyBenchmarks& night) {
    if (retune_ > 0) HONE_TRY(retune(store, devices, TuningJobs(*catalog, workloads, devices)));
    tuning_.compilers = 0;
    for (const auto& device : devices) {
      note(fmt::format("{}: verifying {}", to_string(device->info().backend),
                       counted(std::ssize(jobs_of(workloads)), "problem")));
      HONE_ASSIGN(const std::unique_ptr<Tester> tester, tuning_.tester_for(device->info()));
      HONE_TRY(night.add_layers(*catalog, *device, *tester, workloads));
      for (const Workload& workload : workloads) {
        HONE_TRY(night.add_networks(*catalog, *device, *tester, workload));
      }
      night.add_calibrations(*device);
    }
    benchmarks_.paced_calls = 3;
    benchmarks_.context = {{"hone_label", run_.label},
                           {"hone_unit", run_.unit},
                           {"hone_commit", run_.commit},
                           {"hone_compiler", run_.compiler}};
    benchmarks_.check_heat = [&] { return cooling.check(); };
    HONE_TRY(night.measure(benchmarks_, tuning_.worker.lock_timeout));
    cooling.note_conditions();
    return {};
  }

  // A problem that can't be tuned is left for the benchmarks to report.
  Status retune(Store& store, const Devices& devices, const TuningJobs& jobs) {
    std::vector<Device*> tuned;
    for (const auto& device : devices) tuned.push_back(device.get());
    tuning_.search.budget = retune_;
    tuning_.search.keeps_exact_choices = true;
    HONE_ASSIGN(const Tuning::Outcomes outcomes, tuning_.run(*catalog, store, relay_, tuned, jobs));
    for (std::size_t i = 0; i < tuned.size(); ++i)
      warn_if_nothing_was_tuned(tuned[i]->info(), outcomes.problems[i], outcomes.plans[i]);
    return {};
  }

  std::string database_;
  Run run_;
  double retune_ = 0;
  double cool_down_ = 60;
  std::string sysfs_ = "/sys";
  bool json_ = false;
  BenchmarkOptions benchmarks_;
  Tuning tuning_{devices_};
  Relay relay_;
};

}  // namespace

std::unique_ptr<Command> nightly_command() { return std::make_unique<NightlyCommand>(); }

}  // namespace hone::internal
