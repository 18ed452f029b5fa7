#include <algorithm>
#include "kernels/core/candidates.hpp"
#include "reports/output.hpp"
#include "suite/commands/commands.hpp"
#include "suite/commands/device_command.hpp"
#include "suite/workloads/kernel_file.hpp"

namespace hone::internal {
namespace {

class SpaceCommand final : public DeviceCommand {
 public:
  SpaceCommand() : DeviceCommand(WorkloadArguments::Layouts::nchw) {}

  std::vector<Option> options() override {
    std::vector<Option> options{
        {"PROBLEM", "", "One problem in quotes, or a .toml kernel", &line_, true},
        workloads_.kernel_option(),
        json_option(json_)};
    workloads_.declare_defaults(options);
    devices_.declare(options);
    return options;
  }

  Status run_there() override {
    if (is_kernel_file(line_)) {
      std::ranges::find(given, "PROBLEM", &GivenOption::name)->forwarding = Forwarding::kernel;
    }
    return DeviceCommand::run_there();
  }

  Status run_here() override {
    HONE_ASSIGN(const Problem problem, named_problem());
    HONE_ASSIGN(const auto device, devices_.open_one());
    HONE_ASSIGN(const Candidates candidates, Candidates::of(*catalog, problem, *device));
    std::vector<Json> items;
    for (const auto& [variant, space] : candidates.entries()) {
      const std::vector<Config> configs = space.configs(variant->name);
      if (configs.empty()) note("left out " + candidates.check({variant->name}).status().message());
      if (space.is_sampled()) {
        note(fmt::format("{} has {:.3g} combinations, so these {} are a sample", variant->name,
                         space.combinations(), configs.size()));
      }
      for (const Config& config : configs) {
        if (!json_) {
          print_line(config.text());
          continue;
        }
        const Footprint footprint = space.footprint_of(config);
        items.push_back(Json::object({{"config", config.text()},
                                      {"variant", config.variant},
                                      {"default", config == candidates.default_config()},
                                      {"workspace_bytes", footprint.workspace},
                                      {"packed_weight_bytes", footprint.packed_weights}}));
      }
    }
    if (json_) Json::list(items).print();
    note("the default is " + candidates.default_config().text());
    return {};
  }

 private:
  // That of a kernel is at its first sizes.
  Result<Problem> named_problem() {
    if (!is_kernel_file(line_)) {
      HONE_TRY(workloads_.load(*catalog).status());
      return parse_problem(line_, workloads_.loading.defaults);
    }
    workloads_.sources = {line_};
    HONE_ASSIGN(const std::vector<Workload> workloads, load());
    const std::vector<Layer>& layers = workloads[0].layers;
    if (layers.size() > 1) note("for the first of its sizes, " + layers[0].problem.key());
    return layers[0].problem;
  }

  std::string line_;
  bool json_ = false;
};

}  // namespace

std::unique_ptr<Command> space_command() { return std::make_unique<SpaceCommand>(); }

}  // namespace hone::internal
