#include <algorithm>
#include <utility>

#include "kernels/verify/expectation.hpp"
#include "kernels/verify/fixture.hpp"
#include "reports/output.hpp"
#include "suite/bench/network_fixture.hpp"
#include "suite/bench/network_reference.hpp"
#include "suite/cli/database_argument.hpp"
#include "suite/commands/commands.hpp"
#include "suite/commands/device_command.hpp"
#include "tuner/runtime/lookup.hpp"

namespace hone::internal {
namespace {

// What became of one problem or network on one device.
struct Verdict {
  struct Failure {
    std::string config;  // Empty if no config could be tried.
    Status status;
  };

  std::string config;           // The one tried, unless all were.
  std::vector<Config> passing;  // On every set of inputs so far.
  double error = 0;             // The largest among those that passed, as a share of the scale.
  std::vector<Failure> failures;

  Index passed() const { return std::ssize(passing); }
};

std::string_view result_of(const Verdict& verdict) {
  if (verdict.failures.empty()) return "ok";
  const bool is_wrong = std::ranges::any_of(verdict.failures, [](const Verdict::Failure& each) {
    return each.status.code() == Code::wrong_output;
  });
  return is_wrong ? "wrong" : "failed";
}

class VerifyCommand final : public DeviceCommand {
 public:
  VerifyCommand() : DeviceCommand(WorkloadArguments::Layouts::both) {}

  std::vector<Option> options() override {
    std::vector<Option> options{
        database_.option(),
        {"--all-configs", "", "Check every legal config, not only the default", &all_configs_},
        json_option(json_)};
    workloads_.declare(options);
    devices_.declare(options);
    return options;
  }

  Status run_here() override {
    if (all_configs_ && !database_.paths.empty()) {
      return bad_input("--db and --all-configs both choose the configs; give one of them");
    }
    HONE_ASSIGN(const std::vector<Workload> workloads, load());
    HONE_ASSIGN(const std::vector<Choices> given_choices, database_.open());
    choices_ = with_packaged(workloads, given_choices);
    HONE_ASSIGN(const auto devices, devices_.open_all(outcome_));
    for (const Layer& layer : distinct_layers(workloads)) {
      std::vector<Verdict> verdicts(devices.size());
      for (const Inputs inputs : inputs_for(layer.problem)) {
        std::optional<Expectation> expectation;
        for (std::size_t i = 0; i < devices.size(); ++i) {
          Verdict& verdict = verdicts[i];
          if (!layer.problem.is_for(devices[i]->info().backend) ||
              (inputs != Inputs::centered && verdict.passing.empty())) {
            continue;
          }
          if (Status status = verify(layer.problem, *devices[i], inputs, expectation, verdict);
              !status) {
            verdict.passing.clear();
            verdict.failures.push_back({"", std::move(status)});
          }
        }
      }
      for (std::size_t i = 0; i < devices.size(); ++i) {
        if (!layer.problem.is_for(devices[i]->info().backend)) continue;
        report(layer.problem.key(), devices[i]->info(), verdicts[i]);
      }
    }
    for (const Workload& workload : workloads) {
      for (const WholeNetwork& network : workload.networks) {
        const std::vector<Choices> layers = with_packaged({&workload, 1}, given_choices);
        NetworkReference reference(network.original);
        for (const auto& device : devices) {
          Verdict verdict;
          if (const Status status = verify(network, *device, layers, reference, verdict); !status) {
            verdict.failures.push_back({"", status.at(network.key)});
          }
          report(network.key, device->info(), verdict);
        }
      }
    }
    if (json_) Json::list(items_).print();
    note(fmt::format("{} passed and {} failed", counted(passed_, "check"), failed_));
    return outcome_;
  }

 private:
  Status verify(const WholeNetwork& network, Device& device, std::span<const Choices> layers,
                NetworkReference& reference, Verdict& verdict) const {
    HONE_ASSIGN(NetworkFixture fixture,
                NetworkFixture::make(network.graph, *catalog, device, layers, reference.inputs()));
    verdict.config = StepTally(fixture.chosen().steps).text();
    // The second run meets what the first left in the arena.
    for (int run = 0; run < 2; ++run) {
      HONE_ASSIGN(const std::vector<Bytes> outputs, fixture.run_and_read());
      HONE_ASSIGN(const double error, reference.compare(outputs));
      verdict.error = std::max(verdict.error, error);
    }
    verdict.passing.emplace_back();
    return {};
  }

  Status verify(const Problem& problem, Device& device, Inputs inputs,
                std::optional<Expectation>& expectation, Verdict& verdict) const {
    HONE_ASSIGN(const Candidates candidates, Candidates::of(*catalog, problem, device));
    if (!expectation) {  // Every device shares it.
      HONE_ASSIGN(expectation, Expectation::of(candidates, device, inputs));
    }
    HONE_ASSIGN(Fixture fixture, Fixture::create(problem, device, expectation->operands));
    std::vector<Config> configs = std::exchange(verdict.passing, {});
    if (inputs == Inputs::centered) {
      configs = all_configs_ ? candidates.all() : std::vector{config_of_an_app(candidates)};
    }
    if (!all_configs_) verdict.config = configs[0].text();
    for (const Config& config : configs) {
      Result<Prepared> prepared = candidates.prepare(config, fixture.constants());
      const Result<double> error =
          prepared ? fixture.check(*prepared, expectation->reference) : prepared.status();
      if (error) {
        verdict.passing.push_back(config);
        verdict.error = std::max(verdict.error, *error);
      } else {
        const std::string place = fmt::format("on {} inputs", to_string(inputs));
        verdict.failures.push_back({config.text(), inputs == Inputs::centered
                                                       ? error.status()
                                                       : error.status().at(place)});
      }
    }
    return {};
  }

  // If nothing can be launched, preparing it will say why.
  Config config_of_an_app(const Candidates& candidates) const {
    Selection selection = lookup(choices_, candidates.device().info(), candidates);
    if (const Result<bool> changed = fall_back(selection, candidates); changed && *changed) {
      note(fmt::format("warning: {}: {} {}", candidates.problem().key(), selection.config.text(),
                       selection.reason));
    }
    return selection.config;
  }

  void report(const std::string& key, const DeviceInfo& device, const Verdict& verdict) {
    passed_ += verdict.passed();
    failed_ += std::ssize(verdict.failures);
    const std::string_view backend = to_string(device.backend);
    const std::string tried =
        all_configs_ && verdict.config.empty()
            ? counted(verdict.passed() + std::ssize(verdict.failures), "config")
            : verdict.config;
    if (!json_) {
      const std::string error = verdict.passed() > 0 ? fmt::format("{:.1e}", verdict.error) : "-";
      print_line(fmt::format("{:6}  {:6}  {:7}  {}  [{}]", result_of(verdict), backend, error, key,
                             tried));
    }
    std::vector<Json> failures;
    for (const auto& [config, status] : verdict.failures) {
      outcome_ = graver(outcome_, {status.code(), ""});
      const std::string place = config.empty() ? "" : fmt::format("{}: {}: ", key, config);
      note(fmt::format("hone: {}: {}{}", backend, place, status.message()));
      failures.push_back(Json::object(
          {{"config", config.empty() ? Json() : config}, {"message", status.message()}}));
    }
    items_.push_back(Json::object({{"problem", key},
                                   {"backend", backend},
                                   {"config", verdict.config.empty() ? Json() : verdict.config},
                                   {"result", result_of(verdict)},
                                   {"passed", verdict.passed()},
                                   {"error", verdict.passed() > 0 ? verdict.error : Json()},
                                   {"failures", Json::list(failures)}}));
  }

  DatabaseArgument database_;
  bool all_configs_ = false;
  bool json_ = false;
  std::vector<Choices> choices_;
  std::vector<Json> items_;
  Index passed_ = 0;
  Index failed_ = 0;
  Status outcome_;
};

}  // namespace

std::unique_ptr<Command> verify_command() { return std::make_unique<VerifyCommand>(); }

}  // namespace hone::internal
