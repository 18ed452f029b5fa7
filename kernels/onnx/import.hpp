// An ONNX model as a workload: its layers are the steps of its optimised graph. This is for the
// `hone` command, and is no part of hone_onnx.
#pragma once

#include <string>
#include <vector>

#include "kernels/onnx/model.hpp"

namespace hone::internal {

struct ImportedLayer {
  std::string key;  // It names no layout, and a data type only if that is not f32.
  Index count = 1;

  std::string line() const { return count == 1 ? key : fmt::format("{} count={}", key, count); }
};

struct ImportedModel {
  std::vector<ImportedLayer> layers;    // Each once, in the model's order.
  std::vector<std::string> notes;       // Among them, the nodes that were skipped, and why.
  std::vector<std::string> dimensions;  // The names of the inputs' symbolic dimensions.
};

// It goes round the nodes that hone can't run, and does without weights that are absent, or are
// inputs. libonnx gives such nodes' shapes in a forked child, so call this before opening a device.
Result<ImportedModel> import_model(const std::string& path, const Dimensions& dimensions);

}  // namespace hone::internal
