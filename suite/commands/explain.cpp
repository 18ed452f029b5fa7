#include <algorithm>
#include <unordered_map>

#include "reports/output.hpp"
#include "suite/commands/commands.hpp"
#include "suite/commands/device_command.hpp"
#include "suite/commands/totals.hpp"
#include "tuner/runtime/lookup.hpp"

namespace hone::internal {
namespace {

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
    std::vector<Option> options{{"--db", "FILE", "A database; of several, the later wins",
                                 &databases_, true, false, Forwarding::choices},
                                json_option(json_)};
    workloads_.declare(options);
    devices_.declare(options);
    return options;
  }

  Status run_here() override {
    HONE_ASSIGN(const std::vector<Workload> workloads, workloads_.load());
    std::vector<Choices> layers;
    for (const std::string& path : databases_) {
      HONE_ASSIGN(layers.emplace_back(), Choices::open(path));
    }
    Status status;
    HONE_ASSIGN(const auto devices, devices_.open_all(status));
    const std::vector<Layer> problems = distinct_layers(workloads);

    std::vector<Json> items;
    Table table({"problem", "backend", "source", ">time", "config", "reason"});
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
        const std::string& key = layer.problem.key();
        const double seconds = selection.seconds();
        if (seconds > 0) timed[key] = selection.choice;
        table.add({key, backend, std::string(to_string(selection.source)),
                   seconds > 0 ? format_seconds(seconds) : "-", selection.config.text(),
                   selection.reason});
        items.push_back(Json::object({{"problem", key},
                                      {"backend", backend},
                                      {"config", selection.config.text()},
                                      {"source", to_string(selection.source)},
                                      {"reason", selection.reason},
                                      {"seconds", seconds > 0 ? Json(seconds) : Json()}}));
      }
      for (std::size_t i = 0; i < workloads.size(); ++i) {
        for (const Total& total :
             totals_of(workloads[i], [&](const Problem& each) { return timed[each.key()]; })) {
          ways[i].push_back({device->info().backend, total});
        }
      }
    }
    if (json_) {
      Json::list(items).print();
      return status;
    }
    if (!items.empty()) table.print();
    for (std::size_t i = 0; i < workloads.size(); ++i) print_ranking(workloads[i], ways[i]);
    return status;
  }

 private:
  std::vector<std::string> databases_;
  bool json_ = false;
};

}  // namespace

std::unique_ptr<Command> explain_command() { return std::make_unique<ExplainCommand>(); }

}  // namespace hone::internal
