// A MODEL argument is an ONNX file, a package, or a kernel file, which is a network of one step.
#pragma once

#include <map>
#include <string>
#include <vector>

#include "kernels/onnx/import.hpp"
#include "kernels/onnx/model.hpp"
#include "results/package.hpp"

namespace hone::internal {

// The values of --dim: the sizes of models' symbolic dimensions.
using DimensionLists = std::map<std::string, std::vector<Index>>;

// Each way to take one size from every list, with the last changing fastest.
Result<std::vector<Dimensions>> combinations_of(const DimensionLists& lists);

// Refuses a --dim that is none of the models' `names`, since it is likely misspelt.
Status check_dimensions_used(const DimensionLists& lists, const std::vector<std::string>& names);

// By its name or, as a package may be called anything, by its first bytes.
bool is_package_file(const std::string& path);
inline bool is_model_file(const std::string& path) {
  return Model::is_model_name(path) || is_package_file(path);
}

struct LoadedModel {
  Package package;
  std::vector<std::string> dimensions;  // The names of its symbolic ones.

  // For each network, the graph before any pass that this process has run.
  std::vector<Graph> originals;

  // Refuses a model that has nodes that hone can't run.
  Status add(const std::string& path, Dimensions sizes, Result<Imported> imported);

  // Lets the products of every network use this arithmetic.
  void allow_math(DataType math);
};

// The whole model at the sizes given for its dimensions, ignoring others. A package needs none, and
// then gives all that it has.
Result<LoadedModel> load_model(const std::string& path, const DimensionLists& lists, DataType math);

// As Package::usable_kernels(), with a note if any is left out.
Result<UserKernels> usable_kernels(const std::string& path, const Package& package,
                                   bool allows_code);

// As import_model(), with the layers of every size together.
Result<ImportedModel> import_layers(const std::string& path, const DimensionLists& lists);

// The file's name, less its folder and its extension.
std::string stem_of(const std::string& path);

}  // namespace hone::internal
