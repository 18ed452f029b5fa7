#include <unistd.h>

#include <algorithm>
#include <array>

#include "kernels/backends/devices.hpp"
#include "kernels/core/text.hpp"
#include "reports/formats.hpp"
#include "suite/bench/cooling.hpp"
#include "suite/cli/build.hpp"
#include "suite/commands/commands.hpp"
#include "suite/commands/compare_options.hpp"
#include "suite/commands/device_command.hpp"
#include "suite/commands/nightly_benchmarks.hpp"

namespace hone::internal {
namespace {

using Devices = std::vector<std::unique_ptr<Device>>;

constexpr double kSettleSeconds = 120;

std::string host_name() {
  std::array<char, 256> name{};
  gethostname(name.data(), name.size() - 1);
  return name.data();
}

class NightlyCommand final : public DeviceCommand {
 public:
  NightlyCommand() : DeviceCommand(WorkloadArguments::Layouts::both) {}

  std::vector<Option> options() override {
    const Setter set_settle = [this](const std::string& text) {
      settle_ = 0;
      return text == "0" || text == "0s" ? Status{} : duration_setter(*settle_)(text);
    };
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
        {"--settle", "TIME", "The longest to go on timing what is slower than usual (2m)",
         set_settle},
        comparing_.limit_option(),
        {"--all", "", "Print every benchmark's times and verdict", &all_},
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
    // A count that was asked for is kept to.
    if (!settle_) settle_ = was_passed("repetitions") || was_passed("dry_run") ? 0 : kSettleSeconds;
    benchmarks_.is_displayed = all_ || json_ || was_passed("format") || was_passed("list_tests") ||
                               was_passed("display_aggregates_only");
    return configure_benchmarks(flags);
  }

  bool was_passed(const std::string& flag) const {
    return std::ranges::any_of(
        passed, [&](const std::string& word) { return word.starts_with("--benchmark_" + flag); });
  }

  Status check_limits(std::span<const Workload> workloads) const {
    std::vector<std::pair<Backend, std::string>> networks;
    for (const Backend backend : kAllBackends) {
      if (!devices_.backends.empty() && std::ranges::count(devices_.backends, backend) == 0)
        continue;
      for (const Workload& workload : workloads) {
        for (const WholeNetwork& each : workload.networks) networks.emplace_back(backend, each.key);
        for (const WorkloadTotal& each : WorkloadTotal::of(workload))
          networks.emplace_back(backend, each.key);
      }
    }
    return reports::check_limits(comparing_.limits, networks);
  }

  // Only a limit decides the status here. `hone compare` is what fails on a regression.
  Status summarise(Store& store) const {
    HONE_ASSIGN(Judgement judgement, CompareArguments{{.units = {run_.unit}}}.judge(store));
    std::vector<reports::Finding>& findings = judgement.comparison.findings;
    std::erase_if(findings, [&](const reports::Finding& each) { return each.mode != run_.mode; });
    if (benchmark_flags().format == "console") {
      print_line(reports::as_table(judgement.comparison, all_));
    } else {
      note(judgement.comparison.headline());
    }
    const bool is_over = std::ranges::any_of(findings, [&](const reports::Finding& each) {
      return each.is_over_limit() && each.point->run->started_at == run_.started_at;
    });
    return {is_over ? Code::regression : Code::ok, ""};
  }

  Status run_there() override {
    HONE_TRY(begin());
    if (!comparing_.limits.empty()) {
      HONE_ASSIGN(const auto workloads, load_workloads(workloads_.sources, workloads_.loading));
      HONE_TRY(check_limits(workloads));
    }
    std::optional<Store> store;
    HONE_ASSIGN(RemoteCommand remote, make_remote_command(store, retune_ > 0, &run_));

    remote.arguments.insert(remote.arguments.end(),
                            {"--unit=" + run_.unit, "--options=" + run_.options,
                             fmt::format("--started-at={}", run_.started_at)});
    HONE_TRY(store->record(run_));
    Status status = remote.run(*devices_.target, devices_.bundle);
    const bool is_dead = status.code() == Code::unavailable && !status.message().empty();
    HONE_TRY(store->end_run(run_, is_dead ? RunState::dead : RunState::failed,
                            status.message().empty() ? remote.last_words : status.message()));
    const bool has_run = status.message().empty() && status.code() != Code::bad_input;
    return has_run ? graver(status, summarise(*store)) : status;
  }

  Status run_here() override {
    HONE_TRY(begin());
    if (run_.commit.empty()) run_.commit = built_commit();
    run_.compiler = built_with();
    HONE_ASSIGN(const std::vector<Workload> workloads, load());
    HONE_TRY(check_limits(workloads));
    Status missing;
    const Result<Devices> devices = devices_.open_all(missing);
    if (devices.status().code() == Code::bad_input) return devices.status();
    HONE_ASSIGN(Store store, Store::open(database_, Store::Access::create));
    HONE_TRY(relay_.watch(store));
    Cooling cooling(sysfs_, cool_down_, run_);
    HONE_TRY(store.record(run_));

    NightlyBenchmarks night(*catalog, workloads, store, relay_, run_);
    const Status status = devices ? measure(store, *devices, workloads, cooling, night)
                                  : unavailable("none of the backends asked for is available");
    run_.state = status ? RunState::finished : RunState::failed;
    run_.message =
        status && !missing ? "a backend that was asked for is unavailable" : status.message();
    HONE_TRY(store.record(run_));
    HONE_TRY(relay_.send());
    HONE_TRY(status);
    // A target's history is on its host.
    return graver(graver(night.outcome(), missing), relay_.is_on() ? Status{} : summarise(store));
  }

  Status measure(Store& store, const Devices& devices, std::span<const Workload> workloads,
                 Cooling& cooling, NightlyBenchmarks& night) {
    if (retune_ > 0) HONE_TRY(retune(store, devices, TuningJobs(*catalog, workloads, devices)));
    tuning_.compilers = 0;
    for (const auto& device : devices) {
      HONE_ASSIGN(const std::unique_ptr<Tester> tester,
                  tuning_.tester_for(*catalog, device->info()));
      HONE_TRY(night.add(*device, *tester));
    }
    benchmarks_.paced_calls = 3;
    benchmarks_.context = {{"hone_label", run_.label},
                           {"hone_unit", run_.unit},
                           {"hone_commit", run_.commit},
                           {"hone_compiler", run_.compiler}};
    benchmarks_.check_heat = [&] { return cooling.check(); };
    HONE_TRY(night.measure(benchmarks_, tuning_.worker.lock_timeout, settle_.value_or(0),
                           comparing_.limits));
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
  std::optional<double> settle_;
  CompareArguments comparing_;
  bool all_ = false;
  bool json_ = false;
  BenchmarkOptions benchmarks_;
  Tuning tuning_{devices_};
  Relay relay_;
};

}  // namespace

std::unique_ptr<Command> nightly_command() { return std::make_unique<NightlyCommand>(); }

}  // namespace hone::internal
