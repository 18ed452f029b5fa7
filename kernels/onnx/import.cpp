#include "kernels/onnx/import.hpp"

#include <unordered_map>

#include "kernels/graph/passes.hpp"
#include "kernels/onnx/inference.hpp"
#include "kernels/onnx/walk.hpp"

namespace hone::internal {

Result<ImportedModel> import_model(const std::string& path, const Dimensions& dimensions) {
  HONE_ASSIGN(const Model model, Model::open(path));
  HONE_ASSIGN(const auto shapes, importer::input_shapes(model.file(), dimensions));
  HONE_ASSIGN(Imported imported,
              importer::walk(model.file(), shapes,
                             {.inputs_are_weights = true, .infer = importer::infer_outputs}));
  ImportedModel listed{.dimensions = model.dimension_names()};
  for (const std::string& line : imported.skipped()) listed.notes.push_back("skipped " + line);
  listed.notes.insert(listed.notes.end(), imported.notes.begin(), imported.notes.end());
  std::unordered_map<std::string, std::size_t> positions;
  for (const Step& step : optimise(std::move(imported.graph)).steps) {
    const auto [known, is_new] = positions.emplace(step.problem.key(), listed.layers.size());
    if (is_new) listed.layers.push_back({step.problem.key(), 0});
    ++listed.layers[known->second].count;
  }
  return listed;
}

}  // namespace hone::internal
