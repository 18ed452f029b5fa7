#include "kernels/backends/devices.hpp"

#include "kernels/core/text.hpp"
#include "reports/output.hpp"
#include "suite/commands/commands.hpp"
#include "suite/commands/device_command.hpp"

namespace hone::internal {
namespace {

std::string details_of(const DeviceInfo& device) {
  const std::string extensions =
      device.extensions.empty() ? "" : "; has " + join(device.extensions, " ");
  if (device.backend == Backend::cpu) {
    return fmt::format("{}; {} on {} cores{}", device.traits, counted(device.threads, "thread"),
                       device.cores, extensions);
  }
  return fmt::format("{}{}; driver {}{}", device.is_software ? "software; " : "", device.traits,
                     device.driver, extensions);
}

Json json_of(const DeviceInfo& device) {
  const bool is_cpu = device.backend == Backend::cpu;
  return Json::object({{"backend", to_string(device.backend)},
                       {"device", device.index},
                       {"name", device.name},
                       {"traits", device.traits},
                       {"driver", is_cpu ? Json() : device.driver},
                       {"software", device.is_software},
                       {"isa", is_cpu ? device.isa : Json()},
                       {"threads", is_cpu ? device.threads : Json()},
                       {"cores", is_cpu ? device.cores : Json()},
                       {"memory_bytes", device.memory},
                       {"max_buffer_bytes", device.max_buffer}});
}

class DevicesCommand final : public DeviceCommand {
 public:
  DevicesCommand() : DeviceCommand(WorkloadArguments::Layouts::nchw) {}

  std::vector<Option> options() override {
    std::vector<Option> options{json_option(json_)};
    devices_.declare(options);
    return options;
  }

  Status run_here() override {
    std::vector<Backend> backends = devices_.backends;
    if (backends.empty()) backends.assign(kAllBackends.begin(), kAllBackends.end());
    Table table({"backend", ">device", "name", ">memory", "details"});
    std::vector<Json> items;
    Status outcome;
    for (const Backend backend : backends) {
      const Result<std::vector<DeviceInfo>> devices = devices_of(backend);
      if (!devices) {
        if (devices.status().code() == Code::bad_input) return devices.status();
        note(fmt::format("{}: {}", to_string(backend), devices.status().message()));
        if (!devices_.backends.empty()) outcome = {Code::unavailable, ""};
        continue;
      }
      for (const DeviceInfo& device : *devices) {
        table.add({std::string(to_string(backend)), std::to_string(device.index), device.name,
                   format_bytes(device.memory), details_of(device)});
        items.push_back(json_of(device));
      }
    }
    json_ ? Json::list(items).print() : table.print();
    return outcome;
  }

 private:
  Result<std::vector<DeviceInfo>> devices_of(Backend backend) const {
    if (backend != Backend::cpu && !devices_.device.index) return list_devices(backend);
    HONE_ASSIGN(const auto device, open_device(backend, devices_.options_for(backend)));
    return std::vector{device->info()};
  }

  bool json_ = false;
};

}  // namespace

std::unique_ptr<Command> devices_command() { return std::make_unique<DevicesCommand>(); }

}  // namespace hone::internal
