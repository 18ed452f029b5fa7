#include <algorithm>
#include <deque>
#include <map>

#include "reports/output.hpp"
#include "suite/bench/network_case.hpp"
#include "suite/cli/database_argument.hpp"
#include "suite/commands/commands.hpp"
#include "suite/commands/device_command.hpp"
#include "suite/peers/side_by_side.hpp"
#include "tuner/runtime/lookup.hpp"

namespace hone::internal {
namespace {

// A reference for more would take far longer than the timing, so that is left to `hone verify`.
constexpr double kMostCheckedFlops = 2.5e8;

std::string benchmark_name(const Device& device, const Problem& problem) {
  return fmt::format("{}/{}", to_string(device.info().backend), problem.key());
}

// A workload's time in one layout, from the median of each of its layers, if all were measured.
void note_total(const Workload& workload, const Device& device, Layout layout,
                const std::map<std::string, double>& medians) {
  double total = 0;
  Index count = 0;
  for (const Layer& layer : workload.layers) {
    if (!layer.in_every_layout && layer.problem.layout() != layout) continue;
    const auto median = medians.find(benchmark_name(device, layer.problem));
    if (median == medians.end()) return;
    total += median->second * layer.count;
    count += layer.count;
  }
  if (count < 2) return;
  note(fmt::format("{} on {} in {}: {} for {} layers", workload.name,
                   to_string(device.info().backend), to_string(layout), format_seconds(total),
                   count));
}

class BenchCommand final : public DeviceCommand {
 public:
  BenchCommand() : DeviceCommand(WorkloadArguments::Layouts::both) {}

  std::vector<Option> options() override {
    std::vector<Option> options{database_.option(), json_option(json_)};
    options.push_back(
        {"--peers", "",
         "Time other libraries and the device's ceilings beside hone, and print ratios", &peers_});
    options.push_back(
        {"--config", "CONFIG", "Use this config, as 'hone space' prints it", &config_});
    benchmarks_.call_pattern.declare(options);
    workloads_.declare(options);
    devices_.declare(options);
    return options;
  }

  std::string_view passed_prefix() const override { return "--benchmark_"; }

  Status check_options() const override {
    if (!config_.empty() && !database_.paths.empty()) {
      return bad_input("--db and --config both choose the config; give one of them");
    }
    const auto flag = std::ranges::find_if_not(passed, peers::is_filter_flag);
    const std::string extra =
        flag != passed.end() ? *flag
                             : (!config_.empty() ? "--config" : benchmarks_.call_pattern.text());
    if (peers_ && !extra.empty())
      return bad_input("--peers does its own timing, so it takes no {}", extra);
    return {};
  }

  Status run_here() override {
    passed.insert(passed.begin(), 1, "--benchmark_time_unit=us");
    if (json_) passed.emplace_back("--benchmark_format=json");
    HONE_TRY(configure_benchmarks(passed));
    HONE_ASSIGN(const std::vector<Workload> workloads, load());
    HONE_ASSIGN(given_choices_, database_.open());
    choices_ = with_packaged(workloads, given_choices_);
    Status outcome;
    HONE_ASSIGN(const auto devices, devices_.open_all(outcome));
    return graver(outcome,
                  peers_ ? peers::bench_side_by_side(workloads, devices, choices_, *this, json_)
                         : benchmark(workloads, devices));
  }

 private:
  Result<BenchmarkCase> case_of(const WholeNetwork& network, Device& device,
                                std::span<const Choices> layers,
                                NetworkReference& reference) const {
    const std::string title = fmt::format("{}/{}", to_string(device.info().backend), network.key);
    CandidateCache candidates(*catalog, device);
    const Result<ChosenPlan> chosen = choose_plan(network.graph, candidates, layers);
    if (!chosen) return chosen.status().at(title);
    double flops = 0;
    for (const Step& step : network.graph.steps) flops += step.problem.flops();
    return network_case(
        title, {&network.graph, catalog, &device, layers, &reference, flops <= kMostCheckedFlops},
        chosen->steps);
  }

  Status benchmark(const std::vector<Workload>& workloads,
                   const std::vector<std::unique_ptr<Device>>& devices) const {
    Status outcome;
    const auto fail = [&](const Status& status) {
      note("hone: " + status.message());
      outcome = graver(outcome, {status.code(), ""});
    };
    std::deque<Candidates> spaces;
    std::vector<BenchmarkCase> cases;
    for (const auto& device : devices) {
      for (const Layer& layer : distinct_layers(workloads)) {
        if (!layer.problem.is_for(device->info().backend)) continue;
        Result<Candidates> found = Candidates::of(*catalog, layer.problem, *device);
        if (!found) {
          fail(found.status());
          continue;
        }
        const Candidates& candidates = spaces.emplace_back(*std::move(found));
        const Selection chosen = lookup(choices_, device->info(), candidates);
        const Result<Config> config =
            config_.empty() ? chosen.config : given_config(config_, candidates);
        const std::string title = benchmark_name(*device, layer.problem);
        if (!config) {
          fail(config.status().at(title));
          continue;
        }
        cases.push_back(layer_case(title, candidates, *device, *config,
                                   config_.empty() ? to_string(chosen.source) : "given",
                                   config_.empty()));
      }
    }
    std::deque<std::vector<Choices>> layers;
    std::deque<NetworkReference> references;
    for (const Workload& workload :
         std::span(workloads).first(config_.empty() ? workloads.size() : 0)) {
      layers.push_back(with_packaged({&workload, 1}, given_choices_));
      for (const WholeNetwork& network : workload.networks) {
        references.emplace_back(network.original);
        for (const auto& device : devices) {
          Result<BenchmarkCase> added = case_of(network, *device, layers.back(), references.back());
          added ? cases.push_back(*std::move(added)) : fail(added.status());
        }
      }
    }
    if (cases.empty()) return outcome;

    HONE_ASSIGN(std::vector<Timing> timings, run_benchmarks(cases, benchmarks_));
    std::map<std::string, double> medians;
    for (std::size_t i = 0; i < cases.size(); ++i) {
      auto& [status, samples, throttled] = timings[i];
      if (!status) fail(status.at(cases[i].name));
      if (!status || samples.empty()) continue;
      std::ranges::sort(samples);
      medians[cases[i].name] = samples[samples.size() / 2];
    }
    for (const Workload& workload : workloads) {
      for (const auto& device : devices) {
        for (const Layout layout : workloads_.loading.defaults.layouts) {
          note_total(workload, *device, layout, medians);
        }
      }
    }
    return outcome;
  }

  DatabaseArgument database_;
  bool json_ = false;
  bool peers_ = false;
  std::string config_;
  BenchmarkOptions benchmarks_;
  std::vector<Choices> given_choices_;
  std::vector<Choices> choices_;  // With those of the packages.
};

}  // namespace

std::unique_ptr<Command> bench_command() { return std::make_unique<BenchCommand>(); }

}  // namespace hone::internal
