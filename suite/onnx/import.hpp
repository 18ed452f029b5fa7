// An ONNX model as a workload.
#pragma once

#include <map>
#include <string>
#include <vector>

#include "kernels/core/tensor.hpp"

namespace hone::internal {

struct ImportedModel {
  // Each distinct layer once, in the model's order, with its count. None names a layout, and only
  // those that are not f32 name a data type.
  std::vector<std::string> lines;
  std::vector<std::string> notes;       // On the nodes that were skipped, and why.
  std::vector<std::string> dimensions;  // The names of the inputs' symbolic dimensions.
};

// `dimensions` gives the sizes of symbolic ones. libonnx runs in a forked child, so call this
// before opening a device.
Result<ImportedModel> import_model(const std::string& path,
                                   const std::map<std::string, Index>& dimensions);

}  // namespace hone::internal
