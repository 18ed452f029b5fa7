#include <algorithm>
#include <unordered_map>

#include "reports/output.hpp"
#include "suite/bench/network_fixture.hpp"
#include "suite/cli/database_argument.hpp"
#include "suite/commands/commands.hpp"
#include "suite/commands/device_command.hpp"
#include "suite/commands/totals.hpp"
#include "tuner/runtime/lookup.hpp"

namespace hone::internal {
namespace {

struct Explanation {
  std::string key;
  ChoiceSource source;
  double seconds;
  std::string config;
  std::string reason;

  std::vector<Json::Field> fields(const std::string& backend) const {
    return {{"problem", key},   {"backend", backend},
            {"config", config}, {"source", to_string(source)},
            {"reason", reason}, {"seconds", seconds > 0 ? Json(seconds) : Json()}};
  }
};

Explanation explained(const Problem& problem, const Selection& selection) {
  return {problem.key(), selection.source, selection.seconds(), selection.config.text(),
          selection.reason};
}

Explanation explained(const WholeNetwork& network, const ChosenPlan& chosen) {
  const StepTally tally(chosen.steps);
  if (chosen.choice != nullptr) {
    return {network.key, chosen.source, chosen.choice->seconds, "plan " + chosen.plan.summary(),
            chosen.reason};
  }
  std::string detail = "its time is the sum of its steps'";
  for (const auto& [layer, selection] : chosen.steps) {
    if (selection.source != tally.source || tally.source == ChoiceSource::exact) continue;
    detail = fmt::format("{}: {}", layer.problem.key(), selection.reason);
  }
  return {network.key, tally.source, tally.timed == tally.steps ? tally.seconds : 0,
          "the rule's plan, " + tally.text(),
          detail.ends_with(chosen.reason) ? chosen.reason : chosen.reason + "; " + detail};
}

std::vector<Json::Field> details_of(const WholeNetwork& network, const ChosenPlan& chosen,
                                    const std::string& backend) {
  std::vector<Json> steps;
  for (const auto& [layer, selection] : chosen.steps) {
    std::vector<Json::Field> fields = explained(layer.problem, selection).fields(backend);
    fields.emplace_back("count", layer.count);
    steps.push_back(Json::object(fields));
  }
  return {{"plan_key", plan_key(network.graph)},
          {"plan", chosen.choice != nullptr ? Json(chosen.plan.text()) : Json()},
          {"steps", Json::list(steps)}};
}

struct BackendTotal {
  Backend backend;
  Total total;
};

// Ways that cover more come first, since a partial total flatters.
void print_ranking(const Workload& workload, std::vector<BackendTotal> ways) {
  std::ranges::stable_sort(ways, {}, [](const BackendTotal& way) {
    return std::pair(way.total.layers - way.total.covered, way.total.seconds);
  });
  if (ways.size() < 2 || ways[0].total.covered == 0) return;
  print_line(fmt::format("\n{}, by its stored times:", workload.name));
  Table table({"backend", "layout", ">layers timed", ">total"});
  for (const auto& [backend, total] : ways) {
    table.add({std::string(to_string(backend)), std::string(total.layout),
               fmt::format("{} of {}", total.covered, total.layers),
               total.covered > 0 ? format_seconds(total.seconds) : "-"});
  }
  table.print();
}

class ExplainCommand final : public DeviceCommand {
 public:
  ExplainCommand() : DeviceCommand(WorkloadArguments::Layouts::nchw) {}

  std::vector<Option> options() override {
    std::vector<Option> options{database_.option(), json_option(json_)};
    workloads_.declare(options);
    devices_.declare(options);
    return options;
  }

  Status run_here() override {
    HONE_ASSIGN(const std::vector<Workload> workloads, workloads_.load());
    const auto is_model = [](const Workload& each) { return each.package.has_value(); };
    if (database_.paths.empty() && std::ranges::none_of(workloads, is_model)) {
      return bad_input("--db is required; see 'hone explain --help'");
    }
    HONE_ASSIGN(const std::vector<Choices> given_choices, database_.open());
    const std::vector<Choices> layers = with_packaged(workloads, given_choices);
    Status status;
    HONE_ASSIGN(const auto devices, devices_.open_all(status));
    const std::vector<Layer> problems = distinct_layers(workloads);

    std::vector<std::vector<BackendTotal>> ways(workloads.size());
    for (const auto& device : devices) {
      const std::string backend(to_string(device->info().backend));
      std::unordered_map<std::string_view, const Choice*> timed;
      for (const Layer& layer : problems) {
        const Result<Candidates> candidates = Candidates::of(*catalog, layer.problem, *device);
        if (!candidates) {
          note(fmt::format("hone: {}: {}", backend, candidates.status().message()));
          status = graver(status, {candidates.status().code(), ""});
          continue;
        }
        const Selection selection = lookup(layers, device->info(), *candidates);
        if (selection.seconds() > 0) timed[layer.problem.key()] = selection.choice;
        add(explained(layer.problem, selection), backend);
      }
      for (const Workload& workload : workloads) {
        status = graver(status, add_networks(workload, *device, given_choices));
      }
      for (std::size_t i = 0; i < workloads.size(); ++i) {
        for (const Total& total :
             totals_of(workloads[i], [&](const Problem& each) { return timed[each.key()]; })) {
          ways[i].push_back({device->info().backend, total});
        }
      }
    }
    if (json_) {
      Json::list(items_).print();
      return status;
    }
    if (!items_.empty()) table_.print();
    for (std::size_t i = 0; i < workloads.size(); ++i) print_ranking(workloads[i], ways[i]);
    return status;
  }

 private:
  void add(const Explanation& row, const std::string& backend,
           const std::vector<Json::Field>& details = {}) {
    table_.add({row.key, backend, std::string(to_string(row.source)),
                row.seconds > 0 ? format_seconds(row.seconds) : "-", row.config, row.reason});
    std::vector<Json::Field> fields = row.fields(backend);
    fields.insert(fields.end(), details.begin(), details.end());
    items_.push_back(Json::object(fields));
  }

  Status add_networks(const Workload& workload, Device& device,
                      const std::vector<Choices>& databases) {
    const std::string backend(to_string(device.info().backend));
    CandidateCache candidates(*catalog, device);
    for (const WholeNetwork& network : workload.networks) {
      const std::vector<Choices> layers = with_packaged({&workload, 1}, databases);
      const Result<ChosenPlan> chosen = choose_plan(network.graph, candidates, layers);
      if (!chosen) {
        note(fmt::format("hone: {}: {}: {}", backend, network.key, chosen.status().message()));
        return {chosen.status().code(), ""};
      }
      add(explained(network, *chosen), backend, details_of(network, *chosen, backend));
    }
    return {};
  }

  std::vector<Json> items_;
  Table table_{{"problem", "backend", "source", ">time", "config", "reason"}};
  DatabaseArgument database_;
  bool json_ = false;
};

}  // namespace

std::unique_ptr<Command> explain_command() { return std::make_unique<ExplainCommand>(); }

}  // namespace hone::internal
