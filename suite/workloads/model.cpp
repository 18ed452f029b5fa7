#include "suite/workloads/model.hpp"

#include <algorithm>
#include <filesystem>
#include <fstream>

#include "kernels/core/files.hpp"
#include "kernels/core/letters.hpp"
#include "kernels/core/text.hpp"
#include "kernels/graph/half_math.hpp"
#include "kernels/graph/passes.hpp"
#include "reports/output.hpp"
#include "suite/workloads/kernel_file.hpp"

namespace hone::internal {
namespace {

constexpr std::size_t kMostSizes = 256;

Result<std::vector<Dimensions>> combinations_for(DimensionLists lists,
                                                 const std::vector<std::string>& names) {
  std::erase_if(lists,
                [&](const auto& each) { return std::ranges::count(names, each.first) == 0; });
  return combinations_of(lists);
}

Result<Package> package_of_kernel(const std::string& path) {
  HONE_ASSIGN(const std::shared_ptr<const UserKernel> kernel, load_kernel(path));
  HONE_ASSIGN(const std::vector<Problem> problems, kernel->problems());
  if (problems.empty() || !problems[0].constants().empty()) {
    return bad_input("{}: it has no {} of its own; name a model, and give this as its --kernel",
                     path, problems.empty() ? "sizes" : "weights");
  }
  Package package{.kernels = {kernel}};
  for (std::size_t place = 0; const Problem& problem : problems) {
    auto& [dimensions, graph] = package.networks.emplace_back();
    for (std::size_t i = 0; i < kernel->size_names.size(); ++i) {
      dimensions[kernel->size_names[i]] = kernel->sizes[place][i];
    }
    ++place;
    Step step{problem};
    const std::vector<std::string> names = kernel->operand_names(problem);
    for (std::size_t i = 0; const Operand& operand : problem.operands()) {
      const bool is_input = operand.role == Operand::Role::input;
      const TensorId id = graph.add(Tensor{operand.dtype, operand.elements()});
      Shape shape = operand.shape;
      if (operand.layout == Layout::nhwc)
        std::rotate(shape.begin() + 1, shape.begin() + 2, shape.end());
      (is_input ? step.inputs : step.outputs).push_back(id);
      (is_input ? graph.inputs : graph.outputs).push_back({names[i++], std::move(shape), id});
    }
    graph.steps.push_back(std::move(step));
  }
  return package;
}

Result<LoadedModel> load_package(const std::string& path, const DimensionLists& lists) {
  LoadedModel model;
  HONE_ASSIGN(model.package, is_kernel_file(path) ? package_of_kernel(path) : Package::open(path));
  for (const auto& [name, size] : model.package.networks[0].dimensions) {
    model.dimensions.push_back(name);
  }
  HONE_ASSIGN(const std::vector<Dimensions> wanted, combinations_for(lists, model.dimensions));
  std::vector<SizedGraph> networks;
  for (const Dimensions& sizes : wanted) {
    const Result<std::vector<std::size_t>> places = model.package.places_of(sizes);
    if (!places) return places.status().at(path);
    for (const std::size_t place : *places) {
      networks.push_back(model.package.networks[place]);
      model.originals.push_back(networks.back().graph);
    }
  }
  model.package.networks = std::move(networks);
  return model;
}

Result<LoadedModel> load_onnx(const std::string& path, const DimensionLists& lists) {
  HONE_ASSIGN(const Model file, Model::open(path));
  LoadedModel model{.dimensions = file.dimension_names()};
  HONE_ASSIGN(const std::vector<Dimensions> wanted, combinations_for(lists, model.dimensions));
  for (const Dimensions& sizes : wanted) HONE_TRY(model.add(path, sizes, file.import(sizes)));
  return model;
}

}  // namespace

Result<std::vector<Dimensions>> combinations_of(const DimensionLists& lists) {
  std::vector<Dimensions> all(1);
  for (const auto& [name, sizes] : lists) {
    if (all.size() * sizes.size() > kMostSizes) {
      return bad_input("--dim: the sizes combine past the limit of {} networks", kMostSizes);
    }
    for (const Dimensions& start : std::exchange(all, {})) {
      for (const Index size : sizes) all.emplace_back(start)[name] = size;
    }
  }
  return all;
}

Status check_dimensions_used(const DimensionLists& lists, const std::vector<std::string>& names) {
  for (const auto& [name, sizes] : lists) {
    if (std::ranges::count(names, name) > 0) continue;
    return bad_input("--dim: no model given has a dimension named {}", quote(name));
  }
  return {};
}

bool is_package_file(const std::string& path) {
  constexpr std::string_view kMagic = "SQLite format 3";
  std::string start(kMagic.size(), ' ');
  if (is_regular_file(path)) std::ifstream(path).read(start.data(), std::ssize(start));
  return start == kMagic || lower_case(path).ends_with(".hone");
}

Status LoadedModel::add(const std::string& path, Dimensions sizes, Result<Imported> imported) {
  HONE_TRY(imported.status());
  HONE_TRY(imported->whole().at(path));
  for (const std::string& line : imported->notes) {
    if (std::ranges::count(package.notes, line) == 0) package.notes.push_back(line);
  }
  originals.push_back(imported->graph);
  package.networks.push_back({std::move(sizes), optimise(std::move(imported->graph))});
  return {};
}

void LoadedModel::allow_math(DataType math) {
  for (Graph& graph : originals) graph = with_math(std::move(graph), math);
  for (SizedGraph& each : package.networks) each.graph = with_math(std::move(each.graph), math);
}

Result<LoadedModel> load_model(const std::string& path, const DimensionLists& lists,
                               DataType math) {
  HONE_ASSIGN(LoadedModel model, is_package_file(path) || is_kernel_file(path)
                                     ? load_package(path, lists)
                                     : load_onnx(path, lists));
  model.allow_math(math);
  return model;
}

Result<UserKernels> usable_kernels(const std::string& path, const Package& package,
                                   bool allows_code) {
  Result<UserKernels> kernels =
      package.usable_kernels(allows_code || is_kernel_file(path), "give --allow-code");
  if (!kernels) return kernels.status().at(path);
  if (kernels->size() < package.kernels.size()) {
    note(path + ": it holds code, which is left out unless you give --allow-code");
  }
  return kernels;
}

Result<ImportedModel> import_layers(const std::string& path, const DimensionLists& lists) {
  HONE_ASSIGN(const std::vector<Dimensions> wanted, combinations_of(lists));
  HONE_ASSIGN(ImportedModel all, import_model(path, wanted[0]));
  HONE_ASSIGN(const std::vector<Dimensions> own, combinations_for(lists, all.dimensions));
  for (const Dimensions& sizes : std::span(own).subspan(1)) {
    HONE_ASSIGN(const ImportedModel next, import_model(path, sizes));
    all.layers.insert(all.layers.end(), next.layers.begin(), next.layers.end());
  }
  return all;
}

std::string stem_of(const std::string& path) {
  return printable(std::filesystem::path(path).stem().string());
}

}  // namespace hone::internal
