#include "kernels/core/files.hpp"
#include "kernels/verify/fixture.hpp"
#include "reports/output.hpp"
#include "suite/cli/database_argument.hpp"
#include "suite/commands/commands.hpp"
#include "suite/commands/device_command.hpp"
#include "suite/files/npy.hpp"
#include "tuner/runtime/lookup.hpp"

namespace hone::internal {
namespace {

Result<Operands> read_operands(const Problem& problem, const std::vector<std::string>& paths) {
  const std::span<const Operand> given = problem.given();
  const bool may_omit = given.back().is_optional;
  if (paths.size() > given.size() || paths.size() + (may_omit ? 1 : 0) < given.size()) {
    std::string wanted;
    for (const Operand& each : given)
      wanted += (wanted.empty() ? "" : ", ") + to_string(each.shape);
    if (may_omit) wanted += fmt::format("; the last, the {}, is optional", given.back().name);
    return bad_input("{} takes one --in for each operand ({}), but got {}", problem.op().name,
                     wanted, paths.size());
  }
  Operands operands(given.size());
  for (std::size_t i = 0; i < paths.size(); ++i) {
    HONE_ASSIGN(operands[i], read_npy(paths[i], given[i].shape, given[i].dtype));
  }
  return operands;
}

class RunCommand final : public DeviceCommand {
 public:
  RunCommand() : DeviceCommand(WorkloadArguments::Layouts::nchw) {}

  std::vector<Option> options() override {
    std::vector<Option> options{
        {"PROBLEM", "", "One problem, in quotes", &line_, true},
        {"--in", "X.npy", "An operand: each input, then the weights, then any bias", &inputs_, true,
         false, Forwarding::input},
        {"--out", "Y.npy", "Where the output goes", &output_, true, false, Forwarding::output},
        database_.option(),
        {"--config", "CONFIG", "Use this config, as 'hone space' prints it", &config_},
        json_option(json_)};
    workloads_.declare_defaults(options);
    devices_.declare(options);
    return options;
  }

  Status check_options() const override {
    if (!config_.empty() && !database_.paths.empty()) {
      return bad_input("--db and --config both choose the config; give one of them");
    }
    for (const std::string& path : database_.paths) {
      if (is_same_file(path, output_)) return bad_input("--out {} is the database", output_);
    }
    return {};
  }

  Status run_here() override {
    HONE_ASSIGN(const Problem problem, parse_problem(line_, workloads_.loading.defaults));
    HONE_TRY(Fixture::check_host_memory(problem));
    HONE_ASSIGN(const std::vector<Choices> layers, database_.open());
    HONE_ASSIGN(Operands operands, read_operands(problem, inputs_));
    HONE_ASSIGN(const auto device, devices_.open_one());
    HONE_ASSIGN(const Candidates candidates, Candidates::of(*catalog, problem, *device));
    Selection selection = lookup(layers, device->info(), candidates);
    if (!config_.empty()) {
      HONE_ASSIGN(selection.config, given_config(config_, candidates));
    }

    HONE_ASSIGN(Fixture fixture, Fixture::create(problem, *device, std::move(operands)));
    HONE_ASSIGN(Prepared prepared, candidates.prepare(selection.config, fixture.constants()));
    HONE_ASSIGN(const std::vector<Bytes> outputs, fixture.run(prepared));
    HONE_TRY(write_npy(output_, problem.output().shape, problem.output().dtype, outputs[0]));

    const std::string_view source = config_.empty() ? to_string(selection.source) : "given";
    if (json_) {
      Json::object({{"problem", problem.key()},
                    {"backend", to_string(device->info().backend)},
                    {"config", selection.config.text()},
                    {"source", source},
                    {"out", output_}})
          .print();
    } else {
      note(fmt::format("wrote {} to {} with {} ({})", to_string(problem.output().shape), output_,
                       selection.config.text(), source));
    }
    return {};
  }

 private:
  std::string line_;
  std::vector<std::string> inputs_;
  std::string output_;
  std::string config_;
  DatabaseArgument database_;
  bool json_ = false;
};

}  // namespace

std::unique_ptr<Command> run_command() { return std::make_unique<RunCommand>(); }

}  // namespace hone::internal
