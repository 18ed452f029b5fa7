#include <sys/utsname.h>
#include <unistd.h>

#include <array>

#include "kernels/backends/devices.hpp"
#include "kernels/backends/gpu/device.hpp"
#include "kernels/core/text.hpp"
#include "reports/output.hpp"
#include "suite/bench/sensors.hpp"
#include "suite/cli/build.hpp"
#include "suite/commands/commands.hpp"
#include "suite/commands/device_command.hpp"
#include "suite/commands/tuning.hpp"
#include "tuner/runtime/lookup.hpp"

namespace hone::internal {
namespace {

// Small enough for a slow board, and ragged enough to reach the edges of tiles.
constexpr std::array<std::pair<const char*, const char*>, 6> kProbes{{
    {"product", "conv input=1x20x19x19 out=36 kernel=3 pad=1 act=relu layout=nhwc"},
    {"depthwise", "conv input=1x24x19x19 out=24 kernel=3 pad=1 groups=24 layout=nhwc"},
    {"integer", "conv input=1x32x11x11 out=24 kernel=3 pad=1 layout=nhwc dtype=u8"},
    {"copy", "permute input=37x70 order=1x0"},
    {"pointwise", "pointwise input=3x1001 expr=tanh(x)"},
    {"reduction", "softmax input=5x1001 axis=1"},
}};

constexpr double kPatience = 20;  // In seconds, for a compiler or a kernel.

using Facts = std::vector<std::pair<std::string, std::string>>;

Facts facts_of_system(const std::string& sysfs) {
  utsname system{};
  uname(&system);
  Sensors sensors(sysfs);
  const std::optional<double> celsius = sensors.celsius();
  return {{"hone", fmt::format("{}, built by {}", built_commit(), built_with())},
          {"kernel", fmt::format("{} {} {}", system.sysname, system.release, system.machine)},
          {"pages", format_bytes(sysconf(_SC_PAGESIZE))},
          {"governor", sensors.governor()},
          {"clocks", sensors.clocks()},
          {"temperature", celsius ? fmt::format("{:.0f} C", *celsius) : ""},
          {"throttled", sensors.is_throttled() ? "yes, so timings will be slow" : "no sign of it"}};
}

Facts facts_of(const Device& device) {
  const DeviceInfo& info = device.info();
  Facts facts{
      {"name", info.name}, {"traits", info.traits}, {"extensions", join(info.extensions, " ")}};
  if (info.backend == Backend::cpu) {
    facts.insert(facts.end(),
                 {{"cores", fmt::format("{}, for {}", info.cores, counted(info.threads, "thread"))},
                  {"memory", format_bytes(info.memory)}});
    return facts;
  }
  const gpu::Limits& limits = static_cast<const gpu::GpuDevice&>(device).limits();
  facts.insert(facts.end(),
               {{"driver", info.driver},
                {"runs on", info.is_software ? "the CPU, in software" : "a GPU"},
                {"memory", fmt::format("{}, {} in a buffer", format_bytes(info.memory),
                                       format_bytes(info.max_buffer))},
                {"limits", fmt::format("groups of {}, {} shared, {} in a storage block",
                                       limits.group_size, format_bytes(limits.shared_bytes),
                                       format_bytes(limits.window_bytes))}});
  if (!info.warning.empty()) facts.emplace_back("warning", info.warning);
  return facts;
}

class DoctorCommand final : public DeviceCommand {
 public:
  DoctorCommand() : DeviceCommand(WorkloadArguments::Layouts::nchw) {}

  std::vector<Option> options() override {
    std::vector<Option> options{json_option(json_), {"--sysfs", "", "", &sysfs_}};
    devices_.declare(options);
    return options;
  }

  Status run_here() override {
    tuning_.compilers = 0;
    tuning_.worker.compile_timeout = tuning_.worker.run_timeout = kPatience;
    show("system", facts_of_system(sysfs_));
    for (const Backend backend : kAllBackends) {
      const bool was_asked_for = std::ranges::count(devices_.backends, backend) > 0;
      if (!was_asked_for && !devices_.backends.empty()) continue;
      const auto device = open_device(backend, devices_.options_for(backend));
      if (device.status().code() == Code::bad_input) return device.status();
      if (!device && was_asked_for) outcome_ = graver(outcome_, {Code::unavailable, ""});
      Facts facts = device ? facts_of(**device) : Facts{{"unavailable", device.status().message()}};
      if (device) HONE_TRY(add_probes(**device, facts));
      show(to_string(backend), facts);
    }
    if (json_) Json::object(sections_).print();
    return outcome_;
  }

 private:
  // In the tuner's worker, so that a driver's crash or hang is one more finding.
  Status add_probes(Device& device, Facts& facts) {
    HONE_ASSIGN(const std::unique_ptr<Tester> tester, tuning_.tester_for(*catalog, device.info()));
    for (const auto& [engine, line] : kProbes) {
      HONE_ASSIGN(const Problem problem, parse_problem(line));
      HONE_ASSIGN(const Candidates candidates, Candidates::of(*catalog, problem, device));
      tester->select(problem);
      HONE_TRY(tester->take_turn().status());
      const Config& config = candidates.default_config();
      const Result<Trial> trial = tester->measure(config, {});
      const Outcome outcome = trial ? trial->outcome : Outcome::failed;
      if (outcome == Outcome::ok) {
        facts.emplace_back(engine, "ok: " + config.text());
        continue;
      }
      facts.emplace_back(engine,
                         fmt::format("{}: {} with {}: {}", to_string(outcome), line, config.text(),
                                     trial ? trial->message : trial.status().message()));
      outcome_ =
          graver(outcome_, {outcome == Outcome::wrong ? Code::wrong_output : Code::failure, ""});
    }
    return {};
  }

  void show(std::string_view title, const Facts& facts) {
    std::vector<Json::Field> fields;
    if (!json_) print_line(title);
    for (const auto& [fact, text] : facts) {
      fields.emplace_back(fact, text.empty() ? Json() : text);
      if (!json_)
        print_line(fmt::format("  {:<12} {}", fact, text.empty() ? "-" : printable(text)));
    }
    sections_.emplace_back(title, Json::object(fields));
  }

  bool json_ = false;
  std::string sysfs_ = "/sys";
  Tuning tuning_{devices_};
  std::vector<Json::Field> sections_;
  Status outcome_;
};

}  // namespace

std::unique_ptr<Command> doctor_command() { return std::make_unique<DoctorCommand>(); }

}  // namespace hone::internal
