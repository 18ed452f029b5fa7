// Stands in for the importer in a build without ONNX. No Model can be made, so only its factories
// are ever called.
#include "kernels/onnx/import.hpp"

namespace hone::internal {
namespace {

Status absence() {
  return bad_input(
      "this build has no ONNX support; run 'hone import' or 'hone pack' on another machine");
}

const std::vector<ModelInput> kNoInputs;

}  // namespace

Result<ImportedModel> import_model(const std::string& path, const Dimensions& /*dimensions*/) {
  return absence().at(path);
}

Result<Model> Model::open(const std::string& path) { return absence().at(path); }
Result<Model> Model::from_memory(SharedBytes /*bytes*/) {
  return absence();
}  // NOLINT(performance-*)
const std::vector<ModelInput>& Model::inputs() const { return kNoInputs; }
std::vector<std::string> Model::output_names() const { return {}; }
std::vector<std::string> Model::dimension_names() const { return {}; }
Result<Imported> Model::import(const Dimensions& /*sizes*/) const { return absence(); }
Result<Imported> Model::import_for(std::span<const Shape> /*shapes*/) const { return absence(); }

}  // namespace hone::internal
