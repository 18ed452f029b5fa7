#include <algorithm>
#include <unordered_map>

#include "kernels/core/text.hpp"
#include "reports/output.hpp"
#include "suite/bench/network_fixture.hpp"
#include "suite/cli/database_argument.hpp"
#include "suite/commands/choice_filter.hpp"
#include "suite/commands/commands.hpp"
#include "suite/commands/device_command.hpp"
#include "suite/commands/stored_device.hpp"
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
    return {{"problem", key},
            {"backend", backend},
            {"config", config.empty() ? Json() : config},
            {"source", to_string(source)},
            {"reason", reason},
            {"seconds", seconds > 0 ? Json(seconds) : Json()}};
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

// What the rule makes of a network depends on the device's spaces, so only a stored plan is known.
Explanation explained(const WholeNetwork& network, const StoredDevice& device) {
  if (const std::optional<Selection> plan = device.own(plan_key(network.graph))) {
    return {network.key, plan->source, plan->seconds(),
            "plan " + NetworkPlan::parse(plan->choice->config).summary(),
            plan->reason + "; only the device can tell if its steps' sources have changed"};
  }
  return {network.key, ChoiceSource::fallback, 0, "the rule's plan",
          "no plan has been tuned for it there"};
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
  std::string backend;  // Offline, with its device.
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
    table.add({backend, std::string(total.layout),
               fmt::format("{} of {}", total.covered, total.layers),
               total.covered > 0 ? format_seconds(total.seconds) : "-"});
  }
  table.print();
}

class ExplainCommand final : public DeviceCommand {
 public:
  ExplainCommand() : DeviceCommand(WorkloadArguments::Layouts::nchw) {}

  std::vector<Option> options() override {
    std::vector<Option> options{
        database_.option(),
        {"--offline", "", "Answer for the devices in the databases, and open none", &is_offline_},
        {"--unit", "NAME", "Offline, for the devices of this unit's runs", &unit_},
        json_option(json_)};
    workloads_.declare(options);
    devices_.declare(options);
    Option& device = *std::ranges::find(options, "--device", &Option::name);
    device.value_name = "N|TEXT";
    device.help += "; or offline, those whose name holds this";
    device.target = [this, set_index = std::get<Setter>(device.target)](const std::string& text) {
      device_name_ = text;
      return is_index(text) ? set_index(text) : Status{};
    };
    return options;
  }

  Status check_options() const override {
    if (!is_offline() || !devices_.target) return {};
    return bad_input("--target asks the device itself, so it doesn't go with an offline answer");
  }

  Status run_here() override {
    HONE_ASSIGN(loaded_, load());
    const auto is_model = [](const Workload& each) { return each.package.has_value(); };
    if (database_.paths.empty() && std::ranges::none_of(loaded_, is_model)) {
      return bad_input("--db is required; see 'hone explain --help'");
    }
    HONE_ASSIGN(const std::vector<Choices> given_choices, database_.open());
    layers_ = with_packaged(loaded_, given_choices);
    ways_.resize(loaded_.size());
    HONE_TRY(is_offline() ? explain_stored() : explain_present(given_choices));
    if (json_) {
      Json::list(items_).print();
      return status_;
    }
    if (!items_.empty()) table_.print();
    for (std::size_t i = 0; i < loaded_.size(); ++i) print_ranking(loaded_[i], ways_[i]);
    return status_;
  }

 private:
  static bool is_index(const std::string& text) {
    return text.find_first_not_of("-0123456789") == std::string::npos;
  }
  bool is_offline() const { return is_offline_ || !unit_.empty() || !is_index(device_name_); }

  Status explain_present(const std::vector<Choices>& given_choices) {
    HONE_ASSIGN(const auto devices, devices_.open_all(status_));
    for (const auto& device : devices) {
      begin(device->info(), "");
      add_layers([&](const Problem& problem) -> Result<Selection> {
        HONE_ASSIGN(const Candidates candidates, Candidates::of(*catalog, problem, *device));
        return lookup(layers_, device->info(), candidates);
      });
      for (const Workload& workload : loaded_) {
        status_ = graver(status_, add_networks(workload, *device, given_choices));
      }
    }
    return {};
  }

  Result<std::vector<Setup>> setups_of_unit() const {
    std::vector<Setup> setups;
    for (const std::string& path :
         std::span(database_.paths).first(unit_.empty() ? 0 : database_.paths.size())) {
      HONE_ASSIGN(Store store, Store::open(path, Store::Access::read));
      HONE_ASSIGN(const History history, store.history({.units = {unit_}}));
      for (const Series& series : history.series) setups.push_back(series.setup());
    }
    if (setups.empty() && !unit_.empty()) return bad_input("no run has the unit {}", quote(unit_));
    return setups;
  }

  Status explain_stored() {
    HONE_ASSIGN(const std::vector<Setup> of_unit, setups_of_unit());
    std::vector<std::string> names;
    for (const StoredDevice& device : StoredDevice::all_in(*catalog, layers_)) {
      const Setup& setup = device.setup();
      names.push_back(printable(device_text(setup)));
      const std::vector<Backend>& backends = devices_.backends;
      if (!is_device_named(setup, device_name_) ||
          (!backends.empty() && std::ranges::count(backends, setup.backend) == 0) ||
          (devices_.device.threads > 0 && setup.threads > 0 &&
           setup.threads != devices_.device.threads) ||
          (!unit_.empty() &&
           std::ranges::none_of(of_unit, std::bind_front(is_same_device, setup)))) {
        continue;
      }
      begin(device.info(), names.back());
      add_layers([&](const Problem& problem) { return device.select(problem); });
      for (const Workload& workload : loaded_) {
        for (const WholeNetwork& network : workload.networks) {
          add(explained(network, device), {{"plan_key", plan_key(network.graph)}});
        }
      }
    }
    if (!items_.empty()) return {};
    return bad_input("no device in the databases matches; they have {}",
                     names.empty() ? "none" : join(names, "; "));
  }

  void begin(const DeviceInfo& device, const std::string& text) {
    device_ = device;
    title_ = fmt::format("{}{}{}", to_string(device.backend), text.empty() ? "" : " on ", text);
  }

  void add_layers(const std::function<Result<Selection>(const Problem&)>& select) {
    std::unordered_map<std::string, const Choice*> timed;
    for (const Layer& layer : distinct_layers(loaded_)) {
      if (!layer.problem.is_for(device_.backend)) continue;
      Result<Selection> selection = select(layer.problem);
      if (!selection) {
        note(fmt::format("hone: {}: {}", title_, selection.status().message()));
        status_ = graver(status_, {selection.status().code(), ""});
        continue;
      }
      if (selection->seconds() > 0) {
        timed[layer.problem.key()] = selection->choice;
      } else {
        selection->reason += on_other_layout(layers_, device_, layer.problem);
      }
      add(explained(layer.problem, *selection));
    }
    for (std::size_t i = 0; i < loaded_.size(); ++i) {
      for (const Total& total :
           totals_of(loaded_[i], [&](const Problem& each) { return timed[each.key()]; })) {
        ways_[i].push_back({title_, total});
      }
    }
  }

  void add(const Explanation& row, const std::vector<Json::Field>& details = {}) {
    table_.add({row.key, title_, std::string(to_string(row.source)),
                row.seconds > 0 ? format_seconds(row.seconds) : "-",
                row.config.empty() ? "-" : row.config, printable(row.reason)});
    std::vector<Json::Field> fields = row.fields(std::string(to_string(device_.backend)));
    fields.insert(
        fields.end(),
        {{"device", device_.name}, {"driver", device_.driver}, {"threads", device_.threads}});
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
      add(explained(network, *chosen), details_of(network, *chosen, backend));
    }
    return {};
  }

  std::vector<Workload> loaded_;
  std::vector<Choices> layers_;
  DeviceInfo device_;                            // The one in hand,
  std::string title_;                            // and what the table calls it.
  std::vector<std::vector<BackendTotal>> ways_;  // For each workload.
  Status status_;
  std::vector<Json> items_;
  Table table_{{"problem", "backend", "source", ">time", "config", "reason"}};
  DatabaseArgument database_;
  std::string device_name_;
  std::string unit_;
  bool is_offline_ = false;
  bool json_ = false;
};

}  // namespace

std::unique_ptr<Command> explain_command() { return std::make_unique<ExplainCommand>(); }

}  // namespace hone::internal
