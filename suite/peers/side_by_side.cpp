#include "suite/peers/side_by_side.hpp"

#include <algorithm>
#include <map>
#include <set>

#include "kernels/core/text.hpp"
#include "reports/output.hpp"
#include "suite/bench/benchmark_flags.hpp"
#include "suite/cli/options.hpp"
#include "suite/peers/network_ratios.hpp"
#include "suite/peers/ratios.hpp"
#include "tuner/runtime/lookup.hpp"

namespace hone::internal::peers {
namespace {

constexpr int kRounds = 9;
constexpr std::string_view kFilterFlag = "--benchmark_filter=";

bool is_wanted(const Device& device, const std::string& key) {
  return benchmark_flags().selects(fmt::format("{}/{}", to_string(device.info().backend), key));
}

// A new peer is its source and an entry here.
std::vector<PeerSource> all_sources() {
  std::vector<PeerSource> sources{onednn(), cpu_ceilings()};
#if HONE_OPENCL
  sources.push_back(clblast());
#endif
#if HONE_OPENCL || HONE_GLES
  sources.push_back(gpu_ceilings());
#endif
  return sources;
}

// The layouts of each layer, in order of first appearance.
std::vector<std::vector<Problem>> group_layouts(std::span<const Workload> workloads,
                                                const Device& device) {
  std::vector<std::vector<Problem>> groups;
  std::map<std::string, std::size_t> places;
  for (const Layer& layer : distinct_layers(workloads)) {
    // A user's own operator has no peers.
    if (!is_wanted(device, layer.problem.key()) || layer.problem.user() != nullptr) continue;
    const auto [place, is_new] = places.try_emplace(layer_of(layer.problem.key()), groups.size());
    if (is_new) groups.emplace_back();
    groups[place->second].push_back(layer.problem);
  }
  return groups;
}

Result<Comparison> compare_layouts(const std::vector<Problem>& problems, Device& device,
                                   const Catalog& catalog, std::span<const Choices> choices,
                                   std::span<const PeerSource> sources) {
  std::vector<Candidates> spaces;
  spaces.reserve(problems.size());
  std::vector<Entry> entries;
  for (const Problem& problem : problems) {
    HONE_ASSIGN(Candidates candidates, Candidates::of(catalog, problem, device));
    spaces.push_back(std::move(candidates));
    entries.push_back({&spaces.back(), lookup(choices, device.info(), spaces.back()).config});
  }
  return compare(entries, device, sources, kRounds);
}

}  // namespace

bool is_filter_flag(std::string_view flag) { return flag.starts_with(kFilterFlag); }

Status bench_side_by_side(std::span<const Workload> workloads,
                          std::span<const std::unique_ptr<Device>> devices,
                          std::span<const Choices> choices, const Command& command, bool json) {
  const Catalog catalog = builtin_variants();
  Status outcome;
  std::set<std::string> warned;
  const auto report = [&](const auto& result) {
    if (!result) {
      note("hone: " + result.status().message());
      outcome = graver(outcome, {result.status().code(), ""});
      return false;
    }
    for (const std::string& warning : result->warnings) {
      if (warned.insert(warning).second) note("hone: " + warning);
    }
    return true;
  };
  std::vector<Json> objects;
  for (const auto& device : devices) {
    const std::string_view backend = to_string(device->info().backend);
    const std::vector<std::vector<Problem>> groups = group_layouts(workloads, *device);
    const std::vector<PeerSource> sources = all_sources();
    std::vector<Row> rows;
    for (const std::vector<Problem>& problems : groups) {
      note(fmt::format("[{}/{}] {} {}", &problems - groups.data() + 1, groups.size(), backend,
                       layer_of(problems[0].key())));
      Result<Comparison> comparison = compare_layouts(problems, *device, catalog, choices, sources);
      if (!report(comparison)) continue;
      rows.push_back({problems[0], *std::move(comparison)});
      objects.push_back(to_json(rows.back(), device->info()));
    }
    std::vector<NetworkComparison> networks;
    for (const Workload& workload : workloads) {
      for (std::size_t i = 0; i < workload.networks.size(); ++i) {
        if (!is_wanted(*device, workload.networks[i].key)) continue;
        note(fmt::format("{} {}", backend, workload.networks[i].key));
        Result<NetworkComparison> comparison = compare_network(workload, i, *device, command.given);
        if (!report(comparison)) continue;
        networks.push_back(*std::move(comparison));
        objects.push_back(to_json(networks.back(), device->info()));
      }
    }
    if (json || (rows.empty() && networks.empty())) continue;
    print_ratios(rows, workloads, device->info());
    print_network_ratios(networks);
  }
  if (objects.empty() && outcome.ok()) return bad_input("--benchmark_filter matches no benchmark");
  if (json) Json::list(objects).print();
  return outcome;
}

}  // namespace hone::internal::peers
