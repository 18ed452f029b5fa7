// Stands in for the importer in a build without libonnx.
#include "kernels/onnx/import.hpp"

namespace hone::internal {

Result<ImportedModel> import_model(const std::string& path,
                                   const std::map<std::string, Index>& /*dimensions*/) {
  return bad_input("{}: this build has no ONNX support; run 'hone import' on another machine",
                   path);
}

}  // namespace hone::internal
