#include "kernels/onnx/import.hpp"

#include "reports/output.hpp"
#include "suite/cli/options.hpp"
#include "suite/commands/commands.hpp"

namespace hone::internal {
namespace {

class ImportCommand final : public Command {
 public:
  std::vector<Option> options() override {
    std::vector<Option> options{{"MODEL", "", "An ONNX model", &path_, true}, json_option(json_)};
    workload_.declare_for_models(options);
    return options;
  }

  Status run() override {
    HONE_ASSIGN(const ImportedModel model, import_layers(path_, workload_.loading.dimensions));
    HONE_TRY(check_dimensions_used(workload_.loading.dimensions, model.dimensions));
    note_about(path_, model.notes);
    if (model.layers.empty()) return bad_input("{}: it holds no layer that hone can run", path_);
    std::vector<Json> items;
    for (const ImportedLayer& layer : model.layers) {
      items.push_back(Json::object({{"problem", layer.key}, {"count", layer.count}}));
      if (!json_) print_line(layer.line());
    }
    if (json_) Json::list(items).print();
    return {};
  }

 private:
  std::string path_;
  WorkloadArguments workload_{WorkloadArguments::Layouts::nchw};
  bool json_ = false;
};

}  // namespace

std::unique_ptr<Command> import_command() { return std::make_unique<ImportCommand>(); }

}  // namespace hone::internal
