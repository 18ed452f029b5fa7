#include <algorithm>

#include "kernels/core/files.hpp"
#include "kernels/verify/fixture.hpp"
#include "reports/output.hpp"
#include "suite/cli/database_argument.hpp"
#include "suite/commands/commands.hpp"
#include "suite/commands/device_command.hpp"
#include "suite/commands/model_run.hpp"
#include "suite/files/npy.hpp"
#include "suite/workloads/kernel_file.hpp"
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
        {"MODEL", "", "An .onnx model, a package, a .toml kernel, or one problem in quotes", &line_,
         true},
        {"--in", "[NAME=]X.npy",
         "An input of the model; for a problem each input, then the weights, then any bias",
         &inputs_, false, false, Forwarding::input},
        {"--out", "[NAME=]Y.npy", "Where an output goes", &outputs_, true, false,
         Forwarding::output},
        database_.option(),
        {"--config", "CONFIG", "Use this config, as 'hone space' prints it", &config_},
        json_option(json_)};
    workloads_.declare_defaults(options);
    workloads_.declare_for_models(options);
    devices_.declare(options);
    return options;
  }

  Status check_options() const override {
    for (const GivenOption& each : given) {
      const bool is_for_problems =
          each.name == "--config" || each.name == "--layout" || each.name == "--dtype";
      if (is_model() && is_for_problems) {
        return bad_input("{} goes with one problem, not with a model", each.name);
      }
    }
    if (is_model()) return {};
    if (outputs_.size() > 1) return bad_input("a problem takes one --out");
    HONE_TRY(check_dimensions_used(workloads_.loading.dimensions, {}));
    if (!config_.empty() && !database_.paths.empty()) {
      return bad_input("--db and --config both choose the config; give one of them");
    }
    for (const std::string& path : database_.paths) {
      if (is_same_file(path, outputs_[0]))
        return bad_input("--out {} is the database", outputs_[0]);
    }
    return {};
  }

  Status run_there() override {
    if (!is_model()) return DeviceCommand::run_there();
    HONE_ASSIGN(const ModelRun model, load_model_run());
    std::erase_if(given, [](const GivenOption& each) {
      return each.name == "MODEL" || each.name == "--in" || each.name == "--out";
    });
    std::optional<Store> none;
    HONE_ASSIGN(RemoteCommand remote, make_remote_command(none, false));
    HONE_TRY(model.forward(remote));
    if (is_kernel_file(line_)) remote.arguments.emplace_back("--allow-code");
    return remote.run(*devices_.target, devices_.bundle);
  }

  Status run_here() override {
    HONE_TRY(workloads_.load(*catalog).status());
    if (!is_model()) return run_problem();
    HONE_ASSIGN(const ModelRun model, load_model_run());
    HONE_ASSIGN(UserKernels kernels,
                usable_kernels(line_, model.package(), workloads_.loading.allows_code));
    HONE_TRY(add_kernels(*catalog, kernels));
    if (!is_kernel_file(line_))
      std::erase_if(kernels, [](const auto& each) { return each->competes; });
    HONE_TRY(devices_.keep_to(kernels));
    HONE_ASSIGN(const std::vector<Choices> layers, database_.open());
    HONE_ASSIGN(const auto device, devices_.open_one());
    return model.run(*catalog, *device, layers, json_);
  }

 private:
  bool is_model() const { return is_model_file(line_) || is_regular_file(line_); }

  Result<ModelRun> load_model_run() {
    HONE_ASSIGN(ModelRun model,
                ModelRun::load(line_, std::exchange(workloads_.loading.dimensions, {}),
                               workloads_.loading.defaults.math, inputs_, outputs_));
    HONE_TRY(model.check_outputs(database_.paths));
    return model;
  }

  Status run_problem() const {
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
    HONE_ASSIGN(Prepared prepared,
                config_.empty() ? prepare_selected(selection, candidates, fixture.constants())
                                : candidates.prepare(selection.config, fixture.constants()));
    HONE_ASSIGN(const std::vector<Bytes> outputs, fixture.run(prepared));
    HONE_TRY(write_npy(outputs_[0], problem.output().shape, problem.output().dtype, outputs[0]));

    const std::string_view source = config_.empty() ? to_string(selection.source) : "given";
    if (json_) {
      Json::object({{"problem", problem.key()},
                    {"backend", to_string(device->info().backend)},
                    {"config", selection.config.text()},
                    {"source", source},
                    {"out", outputs_[0]}})
          .print();
    } else {
      note(fmt::format("wrote {} to {} with {} ({})", to_string(problem.output().shape),
                       outputs_[0], selection.config.text(), source));
    }
    return {};
  }

  std::string line_;
  std::vector<std::string> inputs_;
  std::vector<std::string> outputs_;
  std::string config_;
  DatabaseArgument database_;
  bool json_ = false;
};

}  // namespace

std::unique_ptr<Command> run_command() { return std::make_unique<RunCommand>(); }

}  // namespace hone::internal
