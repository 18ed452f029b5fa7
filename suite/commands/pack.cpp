#include <set>

#include "kernels/core/files.hpp"
#include "kernels/core/text.hpp"
#include "reports/output.hpp"
#include "results/store.hpp"
#include "suite/cli/options.hpp"
#include "suite/commands/commands.hpp"
#include "suite/workloads/kernel_file.hpp"
#include "tuner/runtime/network_lookup.hpp"

namespace hone::internal {
namespace {

class PackCommand final : public Command {
 public:
  std::vector<Option> options() override {
    std::vector<Option> options{
        {"MODEL", "", "An .onnx model, a .toml kernel, or a package to pack again", &path_, true},
        {"-o,--out", "NAME.hone", "The package to write", &output_, true},
        {"--db", "FILE",
         "Take the network's choices from this database; of several, the later wins", &databases_},
        json_option(json_)};
    arguments_.declare_for_models(options);
    return options;
  }

  Status run() override {
    HONE_TRY(Store::check_replaceable(output_, true));
    const DimensionLists& sizes = arguments_.loading.dimensions;
    HONE_ASSIGN(LoadedModel model, load_model(path_, sizes, arguments_.loading.defaults.math));
    HONE_TRY(check_dimensions_used(sizes, model.dimensions));
    Package& package = model.package;
    note_about(path_, package.notes);
    HONE_TRY(add_choices(package));
    HONE_TRY(add_chosen_kernels(package));
    HONE_ASSIGN(const std::string bytes, Store::pack(package));
    HONE_TRY(write_output(output_, bytes));

    const Index choices = std::ssize(package.choices.rows());
    if (json_) {
      Json::object({{"sizes", package.networks.size()},
                    {"choices", choices},
                    {"bytes", bytes.size()},
                    {"out", output_}})
          .print();
    } else {
      print_line(fmt::format("packed {} with {} in {}",
                             counted(std::ssize(package.networks), "input size"),
                             counted(choices, "choice"), format_bytes(std::ssize(bytes))));
    }
    return {};
  }

 private:
  Status add_choices(Package& package) const {
    std::set<std::string> keys;
    for (const SizedGraph& network : package.networks) {
      keys.merge(keys_that_may_run(network.graph));
      keys.insert(plan_key(network.graph));
    }
    const auto matters = [&](const Setup& /*setup*/, const Choice& choice) {
      return keys.contains(choice.problem);
    };
    package.choices.keep_if(matters);
    for (const std::string& path : databases_) {
      HONE_ASSIGN(Choices choices, Choices::open(path));
      choices.keep_if(matters);
      if (choices.rows().empty()) {
        note(fmt::format("warning: {} has no choice for this network; `hone tune` makes them",
                         path));
      }
      package.choices.overlay(choices);
    }
    return {};
  }

  // The package holds no code that none of its choices runs.
  Status add_chosen_kernels(Package& package) const {
    HONE_ASSIGN(const UserKernels offered, load_kernels(arguments_.kernel_files));
    std::set<std::string> chosen;
    for (const Choices::Row& row : package.choices.rows()) {
      for (const std::string_view word : split(row.choice.config, ' ')) {
        if (word.starts_with(kKernelPrefix)) chosen.emplace(word.substr(0, word.find(';')));
      }
    }
    for (const auto& kernel : offered) {
      std::erase_if(package.kernels, [&](const auto& old) { return old->name == kernel->name; });
      if (chosen.contains(kernel->title)) {
        package.kernels.push_back(kernel);
      } else {
        note(fmt::format("no choice runs {}, so it is left out", kernel->title));
      }
    }
    for (const auto& kernel : package.kernels) {
      chosen.erase(kernel->title);
      note(fmt::format("the package holds code, {}, which an app must allow", kernel->title));
    }
    for (const std::string& title : chosen) {
      note(fmt::format("warning: a choice runs {}; give its file as --kernel", printable(title)));
    }
    return {};
  }

  std::string path_;
  std::string output_;
  std::vector<std::string> databases_;
  WorkloadArguments arguments_{WorkloadArguments::Layouts::nchw};
  bool json_ = false;
};

}  // namespace

std::unique_ptr<Command> pack_command() { return std::make_unique<PackCommand>(); }

}  // namespace hone::internal
