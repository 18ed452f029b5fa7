#include "kernels/onnx/node.hpp"

namespace hone::internal::add {
namespace {

Result<ImportedNode> translate(const Node& node) {
  if (node.inputs.size() != 2 || !node.has_input(1)) return skipped("it doesn't have two inputs");
  if (node.shape(0) != node.shape(1)) return skipped("it broadcasts");
  return node.as("add input=" + to_string(node.shape(0)));
}

}  // namespace

ImportRule import_rule() { return {{"Add", "Sum"}, translate}; }

}  // namespace hone::internal::add
