#include "kernels/verify/fixture.hpp"
#include "suite/cli/database_argument.hpp"
#include "suite/cli/options.hpp"
#include "suite/cli/output.hpp"
#include "suite/commands/commands.hpp"
#include "suite/files/file.hpp"
#include "suite/files/npy.hpp"
#include "tuner/runtime/lookup.hpp"

namespace hone::internal {
namespace {

Result<Operands> read_operands(const Problem& problem, const std::vector<std::string>& paths) {
  const std::vector<Shape> shapes = problem.operands();
  const bool has_bias = !problem.signature().bias.empty();
  if (paths.size() > shapes.size() || paths.size() + (has_bias ? 1 : 0) < shapes.size()) {
    std::string wanted;
    for (const Shape& shape : shapes) wanted += (wanted.empty() ? "" : ", ") + to_string(shape);
    return bad_input("{} takes one --in for each operand ({}{}), but got {}", problem.op().name,
                     wanted, has_bias ? "; the last, the bias, is optional" : "", paths.size());
  }
  Operands operands(shapes.size());
  for (std::size_t i = 0; i < paths.size(); ++i) {
    HONE_ASSIGN(operands[i], read_npy(paths[i], shapes[i], problem.dtype()));
  }
  return operands;
}

class RunCommand final : public Command {
 public:
  std::vector<Option> options() override {
    std::vector<Option> options{
        {"PROBLEM", "", "One problem, in quotes", &line_, true},
        {"--in", "X.npy", "An operand: each input, then the weights, then any bias", &inputs_,
         true},
        {"--out", "Y.npy", "Where the output goes", &output_, true},
        database_.option(),
        {"--config", "CONFIG", "Use this config, as 'hone space' prints it", &config_},
        json_option(json_)};
    workload_.declare_defaults(options);
    devices_.declare(options);
    return options;
  }

  Status run() override {
    if (!config_.empty() && !database_.paths.empty()) {
      return bad_input("--db and --config both choose the config; give one of them");
    }
    for (const std::string& path : database_.paths) {
      if (is_same_file(path, output_)) return bad_input("--out {} is the database", output_);
    }
    HONE_ASSIGN(const Problem problem, parse_problem(line_, workload_.loading.defaults));
    HONE_TRY(Fixture::check_host_memory(problem));
    HONE_ASSIGN(const std::vector<Choices> layers, database_.open());
    HONE_ASSIGN(Operands operands, read_operands(problem, inputs_));
    HONE_ASSIGN(const auto device, devices_.open_one());
    const Catalog catalog = builtin_variants();
    HONE_ASSIGN(const Candidates candidates, Candidates::of(catalog, problem, *device));
    Selection selection = lookup(layers, device->info(), candidates);
    if (!config_.empty()) {
      Result<Config> given = Config::parse(config_);
      if (given) given = candidates.check(*given);
      if (!given) return given.status().at("--config");
      selection.config = *std::move(given);
    }

    HONE_ASSIGN(Fixture fixture, Fixture::create(problem, *device, std::move(operands)));
    HONE_ASSIGN(Prepared prepared, candidates.prepare(selection.config, fixture.weights()));
    HONE_ASSIGN(const Bytes output, fixture.run(prepared));
    HONE_TRY(write_npy(output_, problem.output(), problem.dtype(), output));

    const std::string_view source = config_.empty() ? to_string(selection.source) : "given";
    if (json_) {
      Json::object({{"problem", problem.key()},
                    {"backend", to_string(device->info().backend)},
                    {"config", selection.config.text()},
                    {"source", source},
                    {"out", output_}})
          .print();
    } else {
      note(fmt::format("wrote {} to {} with {} ({})", to_string(problem.output()), output_,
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
  WorkloadArguments workload_{WorkloadArguments::Layouts::nchw};
  DeviceArguments devices_;
  bool json_ = false;
};

}  // namespace

std::unique_ptr<Command> run_command() { return std::make_unique<RunCommand>(); }

}  // namespace hone::internal
