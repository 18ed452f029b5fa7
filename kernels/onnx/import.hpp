// An ONNX model as a workload.
#pragma once

#include <map>
#include <string>
#include <vector>

#include "kernels/core/tensor.hpp"

namespace hone::internal {

struct ImportedLayer {
  std::string key;  // It names no layout, and a data type only if that is not f32.
  Index count = 1;

  std::string line() const { return count == 1 ? key : fmt::format("{} count={}", key, count); }
};

struct ImportedModel {
  std::vector<ImportedLayer> layers;    // Each once, in the model's order.
  std::vector<std::string> notes;       // On the nodes that were skipped, and why.
  std::vector<std::string> dimensions;  // The names of the inputs' symbolic dimensions.
};

// `dimensions` gives the sizes of symbolic ones. libonnx runs in a forked child, so call this
// before opening a device.
Result<ImportedModel> import_model(const std::string& path,
                                   const std::map<std::string, Index>& dimensions);

}  // namespace hone::internal
