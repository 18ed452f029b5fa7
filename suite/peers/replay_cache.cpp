// replay_cache CACHE.json SEEDS TRIALS
//
// Runs hone's guided search against the times in a cache file of Kernel Tuner, with no knowledge
// but the lists of values. It prints a line for each seed: the milliseconds of each trial, in
// order.
#include <iostream>
#include <unordered_map>

#include "suite/files/kernel_tuner.hpp"
#include "tuner/search/described_device.hpp"
#include "tuner/search/strategy.hpp"

namespace hone::internal {
namespace {

Status replay(const char* path, int seeds, int trials) {
  HONE_ASSIGN(const TunerCache cache, TunerCache::read(path));
  std::unordered_map<std::string, double> seconds;
  for (auto [config, trial] : cache.results) {
    config.variant = "recorded";
    seconds[config.text()] = trial.seconds();
  }
  Space space;
  for (const UserKernel::Parameter& each : cache.parameters) {
    const std::vector<Value>& values = each.axis.values;
    space.axis(each.axis.name, values, values[(values.size() - 1) / 2]);
  }
  space.require("was not recorded",
                [&](const Config& config) { return seconds.contains(config.text()); });

  // Any problem serves, since the space is all that a strategy sees.
  HONE_ASSIGN(const Problem problem, parse_problem("gemm m=1 n=1 k=1"));
  const Catalog catalog{{.folder = "gemm",
                         .backend = Backend::cpu,
                         .name = "recorded",
                         .algorithm = {[&](const Problem&, const Device&) { return space; }},
                         .user = std::make_shared<UserKernel>()}};
  DescribedDevice device({});
  HONE_ASSIGN(const Candidates candidates, Candidates::of(catalog, problem, device));
  for (int seed = 1; seed <= seeds; ++seed) {
    const std::unique_ptr<Strategy> strategy = make_strategy("guided", candidates, {}, seed);
    std::optional config = candidates.default_config();
    for (int trial = 0; trial < trials && config; ++trial, config = strategy->propose()) {
      strategy->observe(*config, seconds.at(config->text()));
      std::cout << 1e3 * seconds.at(config->text()) << ' ';
    }
    std::cout << '\n';
  }
  return {};
}

}  // namespace
}  // namespace hone::internal

int main(int count, char** words) try {
  if (count != 4) return std::cerr << "usage: replay_cache CACHE.json SEEDS TRIALS\n", 2;
  const hone::Status status =
      hone::internal::replay(words[1], std::atoi(words[2]), std::atoi(words[3]));
  if (!status.ok()) std::cerr << status.message() << '\n';
  return static_cast<int>(status.code());
} catch (const std::exception& error) {
  std::cerr << error.what() << '\n';
  return 1;
}
