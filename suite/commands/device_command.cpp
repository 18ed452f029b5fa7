#include "suite/commands/device_command.hpp"

#include <algorithm>

#include "kernels/core/files.hpp"
#include "suite/remote/bundle.hpp"
#include "suite/workloads/kernel_file.hpp"

namespace hone::internal {
namespace {

constexpr Index kMaxCarriedBytes = kMaxElements * Index{4} + (1 << 20);
constexpr std::string_view kBenchmarkOut = "--benchmark_out=";

// Gives the argument that stands for it on the device.
Result<std::string> carry_workload(const Workload& workload, bool sends_name,
                                   RemoteCommand& remote) {
  if (workload.network_name.empty()) return workload.name;
  if (sends_name) remote.arguments.push_back("--name=" + workload.network_name);
  if (workload.is_kernel)
    return remote.carry(workload.name, workload.kernels[0]->declaration.text());
  if (!workload.package) return remote.carry(workload.name, workload.text);
  remote.arguments.push_back("--layers=" + remote.carry(workload.name, workload.text));
  for (const WholeNetwork& network : workload.networks) {
    remote.arguments.push_back("--structure=" + network.structure);
  }
  HONE_ASSIGN(std::string bytes, Store::pack(*workload.package));
  return remote.carry(workload.name, std::move(bytes));
}

}  // namespace

Result<RemoteCommand> DeviceCommand::make_remote_command(std::optional<Store>& store,
                                                         bool with_trials, const Run* run) const {
  HONE_ASSIGN(const std::vector<Workload> workloads, workloads_.load());
  if (!devices_.bundle.empty()) HONE_TRY(Bundle::open(devices_.bundle).status());
  RemoteCommand remote{};
  remote.arguments = {name};
  auto workload = workloads.begin();
  const bool sends_names =
      run != nullptr ||
      std::ranges::any_of(workloads, [](const Workload& each) { return each.package.has_value(); });
  const GivenOption* database = nullptr;
  for (const GivenOption& each : given) {
    GivenOption sent = each;
    switch (each.forwarding) {
      case Forwarding::as_typed:
        break;
      case Forwarding::stays:
        continue;
      case Forwarding::workload: {
        HONE_ASSIGN(sent.value, carry_workload(*workload++, sends_names, remote));
        break;
      }
      case Forwarding::kernel: {
        HONE_ASSIGN(const auto kernel, load_kernel(each.value));
        sent.value = remote.carry(each.value, kernel->declaration.text());
        break;
      }
      case Forwarding::input: {
        HONE_ASSIGN(std::string bytes, read_file(each.value, kMaxCarriedBytes, "an array"));
        sent.value = remote.carry(each.value, std::move(bytes));
        break;
      }
      case Forwarding::output:
        sent.value = remote.bring_back(each.value);
        break;
      case Forwarding::choices: {
        HONE_ASSIGN(const Choices choices, Choices::open(each.value));
        HONE_ASSIGN(std::string bytes, Store::snapshot(choices));
        sent.value = remote.carry(each.value, std::move(bytes));
        break;
      }
      case Forwarding::database:
        database = &each;
        continue;
    }
    remote.arguments.push_back(sent.word());
  }
  for (const std::string& flag : passed) {
    const bool names_a_file = flag.starts_with(kBenchmarkOut) && flag != kBenchmarkOut;
    remote.arguments.push_back(names_a_file
                                   ? std::string(kBenchmarkOut) +
                                         remote.bring_back(flag.substr(kBenchmarkOut.size()))
                                   : flag);
  }
  remote.prints_json = std::ranges::count(remote.arguments, "--json") > 0;
  if (database == nullptr) return remote;

  const std::vector<std::string> problems = problem_keys(workloads);
  HONE_ASSIGN(Store opened, Store::open(database->value, Store::Access::create));
  store.emplace(std::move(opened));
  HONE_ASSIGN(std::string excerpt,
              store->excerpt(std::span(problems).first(with_trials ? problems.size() : 0), run));
  remote.arguments.insert(remote.arguments.end(),
                          {"--relay", "--db=" + remote.carry(database->value, std::move(excerpt))});
  remote.on_rows = [&store](std::string rows) { return store->apply_changes(std::move(rows)); };
  return remote;
}

Result<std::vector<Workload>> DeviceCommand::load() {
  HONE_ASSIGN(std::vector<Workload> workloads, workloads_.load(*catalog));
  if (std::ranges::all_of(workloads, &Workload::is_one_kernel)) {
    HONE_TRY(devices_.keep_to(kernels_in(*catalog)));
  }
  return workloads;
}

Status DeviceCommand::run_there() {
  std::optional<Store> store;
  HONE_ASSIGN(RemoteCommand remote, make_remote_command(store, true));
  return remote.run(*devices_.target, devices_.bundle);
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
