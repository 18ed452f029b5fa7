#include "suite/commands/profile.hpp"

#include <algorithm>

#include "kernels/core/files.hpp"
#include "suite/bench/network_fixture.hpp"
#include "suite/cli/database_argument.hpp"
#include "suite/commands/commands.hpp"
#include "suite/commands/device_command.hpp"
#include "tuner/worker/step_timing.hpp"
#include "tuner/worker/timing.hpp"

namespace hone::internal {
namespace {

// Without --runs.
constexpr double kProfilingSeconds = 1;
constexpr Index kLeastProfiledRuns = 3;
constexpr Index kMostProfiledRuns = 200;

std::vector<Profile::Entry> entries_of(const Graph& graph, const ChosenPlan& chosen,
                                       const DeviceInfo& device) {
  std::map<std::string_view, const Config*> configs;
  for (const auto& [layer, selection] : chosen.steps) {
    configs[layer.problem.key()] = &selection.config;
  }
  std::vector<Profile::Entry> entries;
  for (const Step* step : steps_that_run(graph, device)) {
    const Config& config = *configs.at(step->problem.key());
    entries.push_back({step->problem, step->nodes, config, LeastWork::of(step->problem, config)});
  }
  return entries;
}

class ProfileCommand final : public DeviceCommand {
 public:
  ProfileCommand() : DeviceCommand(WorkloadArguments::Layouts::nchw) {}

  std::vector<Option> options() override {
    std::vector<Option> options{database_.option(),
                                {"--trace", "FILE", "Write the steps as a trace for Perfetto",
                                 &trace_, false, false, Forwarding::output},
                                {"--all", "", "List every step, in full", &all_},
                                {"--runs", "N", "How many runs to time (as many as take a second)",
                                 integer_setter(runs_, 1, 100'000)},
                                json_option(json_)};
    workloads_.declare(options);
    std::erase_if(options, [](const Option& each) {
      return each.name == "--layout" || each.name == "--dtype";
    });
    Option& model = *std::ranges::find(options, "WORKLOAD", &Option::name);
    model.name = "MODEL";
    model.help = "An .onnx model or a package";
    devices_.declare(options);
    return options;
  }

  Status check_options() const override {
    for (const std::string& path : workloads_.sources) {
      if (is_model_file(path)) continue;
      return bad_input("{} is not an .onnx model or a package; `hone bench` times layers", path);
    }
    for (const auto* kept : {&workloads_.sources, &database_.paths}) {
      for (const std::string& path : *kept) {
        if (is_same_file(path, trace_))
          return bad_input("--trace {} is a model or a database", trace_);
      }
    }
    return {};
  }

  Status run_here() override {
    HONE_ASSIGN(const std::vector<Workload> workloads, load());
    for (const Workload& workload : workloads) {
      if (workload.is_one_kernel()) {
        return bad_input("{} holds one kernel, and no network; `hone bench` times it",
                         workload.name);
      }
      if (workload.networks.empty()) return bad_input("{}: hone can't run it whole", workload.name);
    }
    HONE_ASSIGN(const std::vector<Choices> given_choices, database_.open());
    HONE_ASSIGN(const auto device, devices_.open_one());
    std::vector<Profile> profiles;
    std::vector<Json> items;
    for (const Workload& workload : workloads) {
      const std::vector<Choices> layers = with_packaged({&workload, 1}, given_choices);
      for (const WholeNetwork& network : workload.networks) {
        Result<Profile> profile = measure(network, *device, layers);
        if (!profile) return profile.status().at(network.key);
        if (!json_ && !profiles.empty()) print_line("");
        json_ ? items.push_back(profile->json()) : profile->print_table(all_);
        profiles.push_back(*std::move(profile));
      }
    }
    if (json_) Json::list(items).print();
    return trace_.empty() ? Status{} : write_output(trace_, trace_of(profiles).text() + "\n");
  }

 private:
  Result<Profile> measure(const WholeNetwork& network, Device& device,
                          std::span<const Choices> layers) const {
    HONE_ASSIGN(NetworkFixture fixture, NetworkFixture::make(network.graph, *catalog, device,
                                                             layers, seeded_inputs(network.graph)));
    const ChosenPlan& chosen = fixture.chosen();
    const StepTally tally(chosen.steps);
    Profile profile{network.key, device.info(),
                    chosen.choice != nullptr ? fmt::format("its {} plan", to_string(chosen.source))
                                             : "the rule's plan, " + tally.text(),
                    tally.source};
    CandidateCache candidates(*catalog, device);
    profile.steps =
        entries_of(apply_plan(network.graph, chosen.plan, candidates), chosen, device.info());
    Index most_bytes = 0;
    for (const Profile::Entry& step : profile.steps) {
      most_bytes = std::max(most_bytes, step.work.bytes);
    }

    // On both sides of the runs, since the device's own speed may change.
    HONE_TRY(profile.limits.measure(*catalog, device, most_bytes));
    HONE_ASSIGN(Stopwatch watch, Stopwatch::warm(device, [&] { return fixture.run(); }));
    std::vector<std::vector<double>> wholes;
    std::vector<std::vector<double>> steps;
    for (const double start = monotonic_seconds(); needs_more(profile.runs, start);
         ++profile.runs) {
      HONE_ASSIGN(wholes.emplace_back(1)[0], watch.sample());
      HONE_ASSIGN(steps.emplace_back(), time_steps(fixture.session(), fixture.ports()));
    }
    HONE_TRY(profile.limits.measure(*catalog, device, most_bytes));

    profile.seconds = median_steps(wholes)[0];
    const std::vector<double> medians = median_steps(steps);
    double& floor = profile.limits.launch;
    floor = std::min(floor, profile.seconds / static_cast<double>(medians.size()));
    const double wait = floor > 0 ? wait_within(medians, profile.seconds, floor) : 0;
    for (std::size_t i = 0; i < medians.size(); ++i) {
      profile.steps[i].seconds = std::max(medians[i] - wait, floor);
    }
    return profile;
  }

  bool needs_more(Index runs, double start) const {
    if (runs_ > 0) return runs < runs_;
    return runs < kLeastProfiledRuns ||
           (runs < kMostProfiledRuns && monotonic_seconds() < start + kProfilingSeconds);
  }

  DatabaseArgument database_;
  std::string trace_;
  Index runs_ = 0;
  bool all_ = false;
  bool json_ = false;
};

}  // namespace

std::unique_ptr<Command> profile_command() { return std::make_unique<ProfileCommand>(); }

}  // namespace hone::internal
