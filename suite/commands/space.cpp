#include "kernels/core/candidates.hpp"
#include "reports/output.hpp"
#include "suite/commands/commands.hpp"
#include "suite/commands/device_command.hpp"

namespace hone::internal {
namespace {

class SpaceCommand final : public DeviceCommand {
 public:
  SpaceCommand() : DeviceCommand(WorkloadArguments::Layouts::nchw) {}

  std::vector<Option> options() override {
    std::vector<Option> options{{"PROBLEM", "", "One problem, in quotes", &line_, true},
                                json_option(json_)};
    workloads_.declare_defaults(options);
    devices_.declare(options);
    return options;
  }

  Status run_here() override {
    HONE_ASSIGN(const Problem problem, parse_problem(line_, workloads_.loading.defaults));
    HONE_ASSIGN(const auto device, devices_.open_one());
    HONE_ASSIGN(const Candidates candidates, Candidates::of(*catalog, problem, *device));
    std::vector<Json> items;
    for (const auto& [variant, space] : candidates.entries()) {
      const std::vector<Config> configs = space.configs(variant->name);
      if (configs.empty()) note("left out " + candidates.check({variant->name}).status().message());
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
  std::string line_;
  bool json_ = false;
};

}  // namespace

std::unique_ptr<Command> space_command() { return std::make_unique<SpaceCommand>(); }

}  // namespace hone::internal
