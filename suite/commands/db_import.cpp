#include <algorithm>
#include <set>

#include "kernels/core/text.hpp"
#include "reports/output.hpp"
#include "suite/commands/commands.hpp"
#include "suite/commands/device_command.hpp"
#include "suite/files/kernel_tuner.hpp"
#include "suite/workloads/kernel_file.hpp"

namespace hone::internal {
namespace {

// The trials only guide a search. `hone tune` still verifies and times whatever it chooses.
class TrialImportCommand final : public Command {
 public:
  std::vector<Option> options() override {
    std::vector<Option> options{
        {"DATABASE", "", "The database to add to, which is made if need be", &database_, true},
        {"CACHE", "", "A cache file that Kernel Tuner wrote on this device", &cache_, true},
        {"--workload", "KERNEL", "The .toml file of its kernel", &kernel_, true},
        json_option(json_)};
    devices_.declare(options);
    std::erase_if(options, [](const Option& each) { return each.forwarding == Forwarding::stays; });
    return options;
  }

  Status run() override {
    HONE_ASSIGN(const std::shared_ptr<const UserKernel> kernel, load_kernel(kernel_));
    HONE_ASSIGN(const TunerCache cache, TunerCache::read(cache_));
    HONE_ASSIGN(const Problem problem, problem_of(*kernel, cache));
    HONE_TRY(add_kernels(*catalog, {kernel}));
    HONE_TRY(devices_.keep_to({kernel}));
    HONE_ASSIGN(const std::unique_ptr<Device> device, devices_.open_one());
    if (cache.device != device->info().name && kernel->backend != Backend::cpu) {
      return bad_input("{}: it is from {}, but this device is {}", cache_, quote(cache.device),
                       quote(device->info().name));
    }
    HONE_ASSIGN(const Candidates candidates, Candidates::of(*catalog, problem, *device));
    HONE_ASSIGN(const std::vector<Trial> trials, trials_of(*kernel, cache, candidates));
    HONE_ASSIGN(Store store, Store::open(database_, Store::Access::create));
    const Setup setup = Setup::of(device->info());
    HONE_ASSIGN(const std::vector<Trial> before, store.trials(setup, problem.key()));
    std::set<std::pair<std::string, std::string>> known;
    for (const Trial& each : before) known.emplace(each.config, each.source_hash);
    std::vector<Trial> fresh;
    std::ranges::copy_if(trials, std::back_inserter(fresh), [&](const Trial& each) {
      return known.emplace(each.config, each.source_hash).second;
    });
    HONE_TRY(store.add(setup, problem.key(), fresh));
    json_ ? Json::object({{"problem", problem.key()}, {"trials", fresh.size()}}).print()
          : print_line(fmt::format("took {} of {}; `hone tune` confirms the best",
                                   counted(std::ssize(fresh), "trial"), problem.key()));
    return {};
  }

 private:
  Result<Problem> problem_of(const UserKernel& kernel, const TunerCache& cache) const {
    HONE_ASSIGN(const std::vector<Problem> problems, kernel.problems());
    if (problems.size() == 1) return problems[0];
    const auto found = std::ranges::find(kernel.sizes, cache.sizes);
    if (found != kernel.sizes.end()) return problems[found - kernel.sizes.begin()];
    return bad_input(
        "{}: its problem_size is {}, which is none of the sizes of {}; keep only the "
        "sizes that it is for",
        cache_, to_string(cache.sizes), kernel_);
  }

  Result<std::vector<Trial>> trials_of(const UserKernel& kernel, const TunerCache& cache,
                                       const Candidates& candidates) const {
    for (const UserKernel::Parameter& own : kernel.parameters) {
      const auto is_own = [&](const auto& each) { return each.axis.name == own.axis.name; };
      if (own.spellings.size() == 1 || std::ranges::any_of(cache.parameters, is_own)) continue;
      return bad_input("{}: it has no parameter {}", cache_, own.name);
    }
    std::vector<Trial> trials;
    Status refusal = bad_input("it holds no results");
    for (auto [config, trial] : cache.results) {
      config.variant = kernel.title;
      const Result<Config> legal = candidates.check(config);
      if (!legal) {
        refusal = legal.status();
        continue;
      }
      trial.config = legal->text();
      trial.source_hash = kernel.source_hash;
      trial.strategy = "imported";
      trial.tried_at = timestamp_now();
      trials.push_back(std::move(trial));
    }
    if (trials.empty()) return refusal.at(cache_);
    if (const Index left = std::ssize(cache.results) - std::ssize(trials); left > 0) {
      note(fmt::format("left out {} that {} doesn't allow, as with {}", counted(left, "config"),
                       kernel_, printable(refusal.message())));
    }
    return trials;
  }

  std::string database_;
  std::string cache_;
  std::string kernel_;
  DeviceArguments devices_;
  bool json_ = false;
};

}  // namespace

std::unique_ptr<Command> db_import_command() { return std::make_unique<TrialImportCommand>(); }

}  // namespace hone::internal
