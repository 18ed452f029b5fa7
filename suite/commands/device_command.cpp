#include "suite/commands/device_command.hpp"

#include <algorithm>

#include "kernels/core/files.hpp"
#include "suite/remote/bundle.hpp"

namespace hone::internal {
namespace {

constexpr Index kMaxCarriedBytes = kMaxElements * Index{4} + (1 << 20);
constexpr std::string_view kBenchmarkOut = "--benchmark_out=";

}  // namespace

Result<Errand> DeviceCommand::make_errand(std::optional<Store>& store, bool with_trials) const {
  HONE_ASSIGN(const std::vector<Workload> workloads, workloads_.load());
  if (!devices_.bundle.empty()) HONE_TRY(Bundle::open(devices_.bundle).status());
  Errand errand{};
  errand.arguments = {name};
  auto workload = workloads.begin();
  const Given* database = nullptr;
  for (const Given& each : given) {
    Given sent = each;
    switch (each.travel) {
      case Travel::as_typed:
        break;
      case Travel::stays:
        continue;
      case Travel::workload:
        sent.value = errand.carry(each.value, workload++->text);
        break;
      case Travel::input: {
        HONE_ASSIGN(std::string bytes, read_file(each.value, kMaxCarriedBytes, "an array"));
        sent.value = errand.carry(each.value, std::move(bytes));
        break;
      }
      case Travel::output:
        sent.value = errand.bring_back(each.value);
        break;
      case Travel::choices: {
        HONE_ASSIGN(const Choices choices, Choices::open(each.value));
        HONE_ASSIGN(std::string bytes, Store::snapshot(choices));
        sent.value = errand.carry(each.value, std::move(bytes));
        break;
      }
      case Travel::database:
        database = &each;
        continue;
    }
    errand.arguments.push_back(sent.word());
  }
  for (const std::string& flag : passed) {
    const bool names_a_file = flag.starts_with(kBenchmarkOut) && flag != kBenchmarkOut;
    errand.arguments.push_back(names_a_file
                                   ? std::string(kBenchmarkOut) +
                                         errand.bring_back(flag.substr(kBenchmarkOut.size()))
                                   : flag);
  }
  errand.prints_json = std::ranges::count(errand.arguments, "--json") > 0;
  if (database == nullptr) return errand;

  std::vector<std::string> problems;
  for (const Layer& layer : distinct_layers(workloads)) problems.push_back(layer.problem.key());
  HONE_ASSIGN(Store opened, Store::open(database->value, Store::Access::create));
  store.emplace(std::move(opened));
  HONE_ASSIGN(std::string excerpt,
              store->excerpt(std::span(problems).first(with_trials ? problems.size() : 0)));
  errand.arguments.insert(errand.arguments.end(),
                          {"--relay", "--db=" + errand.carry(database->value, std::move(excerpt))});
  errand.on_rows = [&store](std::string rows) { return store->apply_changes(std::move(rows)); };
  return errand;
}

Status DeviceCommand::run_there() {
  std::optional<Store> store;
  HONE_ASSIGN(Errand errand, make_errand(store, true));
  return errand.run(*devices_.target, devices_.bundle);
}

Status DeviceCommand::run() {
  if (!devices_.target && !devices_.bundle.empty()) return bad_input("--bundle goes with --target");
  HONE_TRY(check_options());
  return devices_.target ? run_there() : run_here();
}

Result<Config> given_config(const std::string& text, const Candidates& candidates) {
  Result<Config> config = Config::parse(text);
  if (config) config = candidates.check(*config);
  if (!config) return config.status().at("--config");
  return config;
}

}  // namespace hone::internal
