#include "suite/commands/model_run.hpp"

#include <algorithm>
#include <filesystem>

#include "kernels/core/files.hpp"
#include "kernels/core/text.hpp"
#include "reports/output.hpp"
#include "results/store.hpp"
#include "suite/bench/network_fixture.hpp"
#include "suite/cli/options.hpp"
#include "suite/files/npy.hpp"
#include "suite/workloads/kernel_file.hpp"

namespace hone::internal {
namespace {

using Names = std::vector<std::string>;

template <typename Ports>
Names names_of(const Ports& ports) {
  Names names;
  for (const auto& port : ports) names.push_back(port.name);
  return names;
}

std::string quoted_names(Names names) {
  for (std::string& name : names) name = quote(name);
  return names.empty() ? "none" : join(names, ", ");
}

// A path for each of `names`. Values that name no port fill the others in order. Only where all are
// named may some outputs go without.
Result<Names> paths_for(const Names& names, const Names& values, std::string_view option) {
  Names paths(names.size());
  Names unnamed;
  for (const std::string& value : values) {
    // A name may hold '=' too, so the longest wins.
    const std::string* name = nullptr;
    for (const std::string& each : names) {
      if (value.starts_with(each + "=") && (name == nullptr || each.size() > name->size())) {
        name = &each;
      }
    }
    if (name != nullptr) {
      std::string& path = paths[name - names.data()];
      if (!path.empty()) return bad_input("{}: {} is given twice", option, quote(*name));
      path = value.substr(name->size() + 1);
      if (path.empty()) return bad_input("{}: {} names no file", option, quote(value));
    } else if (const std::size_t equals = value.find('=');
               equals == std::string::npos || value.starts_with("./") || value.starts_with('/')) {
      unnamed.push_back(value);
    } else {
      return bad_input("{}: the model has no {} among {}; if that is a file, start it with ./",
                       option, quote(value.substr(0, equals)), quoted_names(names));
    }
  }
  if (option == "--out" && unnamed.empty()) return paths;
  if (values.size() != names.size()) {
    return bad_input("the model takes one {} for each of its {}puts ({}), but got {}", option,
                     option.substr(2), quoted_names(names), values.size());
  }
  auto next = unnamed.begin();
  for (std::string& path : paths) {
    if (path.empty()) path = *next++;
  }
  return paths;
}

}  // namespace

Result<ModelRun> ModelRun::load(const std::string& path, const DimensionLists& sizes, DataType math,
                                const Names& inputs, const Names& outputs) {
  LoadedModel model;
  std::optional<Model> unsized;
  if (is_package_file(path) || is_kernel_file(path) || !sizes.empty()) {
    HONE_ASSIGN(model, load_model(path, sizes, math));
    HONE_TRY(check_dimensions_used(sizes, model.dimensions));
  } else {
    HONE_ASSIGN(unsized, Model::open(path));
  }
  ModelRun run;
  run.path_ = path;
  const Names names =
      unsized ? names_of(unsized->inputs()) : names_of(model.package.networks[0].graph.inputs);
  HONE_ASSIGN(run.input_paths_, paths_for(names, inputs, "--in"));
  std::vector<NpyFile> arrays;
  std::vector<Shape> shapes;
  for (const std::string& input : run.input_paths_) {
    HONE_ASSIGN(arrays.emplace_back(), NpyFile::read(input));
    shapes.push_back(arrays.back().shape);
  }
  if (unsized) HONE_TRY(model.add(path, {}, unsized->import_for(shapes)));
  if (unsized) model.allow_math(math);

  const Result<std::size_t> place = model.package.place_of(shapes);
  if (!place) return place.status().at(path);
  run.package_ = std::move(model.package);
  run.package_.networks = {SizedGraph(std::move(run.package_.networks[*place]))};
  note_about(path, std::exchange(run.package_.notes, {}));
  const Graph& graph = run.graph();
  for (std::size_t i = 0; i < arrays.size(); ++i) {
    const Port& port = graph.inputs[i];
    HONE_ASSIGN(run.inputs_.emplace_back(), arrays[i].elements(graph.tensors[port.tensor].dtype,
                                                               "the input " + quote(port.name)));
  }
  HONE_ASSIGN(run.output_paths_, paths_for(names_of(graph.outputs), outputs, "--out"));
  return run;
}

Status ModelRun::check_outputs(Names kept) const {
  kept.push_back(path_);
  for (const std::string& output : output_paths_) {
    if (output.empty()) continue;
    const auto is_output = [&](const std::string& other) {
      return is_same_file(other, output) ||
             std::filesystem::absolute(other).lexically_normal() ==
                 std::filesystem::absolute(output).lexically_normal();
    };
    if (std::ranges::any_of(kept, is_output)) {
      return bad_input("--out {} is the model, a database or another output", output);
    }
    kept.push_back(output);
  }
  return {};
}

Status ModelRun::run(const Catalog& catalog, Device& device, std::span<const Choices> layers,
                     bool json) const {
  const std::vector<Choices> all = layered_under(package_.choices, layers);
  HONE_ASSIGN(NetworkFixture fixture, NetworkFixture::make(graph(), catalog, device, all, inputs_));
  HONE_ASSIGN(const std::vector<Bytes> outputs, fixture.run_and_read());
  const StepTally tally(fixture.chosen().steps);
  std::vector<Json> items;
  for (std::size_t i = 0; i < outputs.size(); ++i) {
    const auto& [name, shape, tensor] = graph().outputs[i];
    const DataType dtype = graph().tensors[tensor].dtype;
    const std::string& path = output_paths_[i];
    if (path.empty()) continue;
    HONE_TRY(write_npy(path, shape, dtype, outputs[i]));
    items.push_back(Json::object({{"name", name},
                                  {"shape", Json::row({shape.begin(), shape.end()})},
                                  {"dtype", to_string(dtype)},
                                  {"out", path}}));
    if (json) continue;
    note(fmt::format("wrote {} ({} {}) to {}", quote(name),
                     shape.empty() ? "scalar" : to_string(shape), to_string(dtype), path));
  }
  if (json) {
    Json::object({{"model", path_},
                  {"backend", to_string(device.info().backend)},
                  {"source", to_string(tally.source)},
                  {"steps", tally.steps},
                  {"exact_steps", tally.exact},
                  {"outputs", Json::list(items)}})
        .print();
  } else {
    note(fmt::format("ran on {} with {}", to_string(device.info().backend), tally.text()));
  }
  return {};
}

Status ModelRun::forward(RemoteCommand& remote) const {
  HONE_ASSIGN(std::string package, Store::pack(package_));
  remote.arguments.push_back(remote.carry(path_, std::move(package)));
  for (std::size_t i = 0; i < inputs_.size(); ++i) {
    const Port& port = graph().inputs[i];
    std::string array = npy_bytes(port.shape, graph().tensors[port.tensor].dtype, inputs_[i]);
    remote.arguments.push_back("--in=" + remote.carry(input_paths_[i], std::move(array)));
  }
  const bool takes_all = std::ranges::count(output_paths_, "") == 0;
  for (std::size_t i = 0; i < output_paths_.size(); ++i) {
    if (output_paths_[i].empty()) continue;
    remote.arguments.push_back(fmt::format("--out={}{}",
                                           takes_all ? "" : graph().outputs[i].name + "=",
                                           remote.bring_back(output_paths_[i])));
  }
  return {};
}

}  // namespace hone::internal
