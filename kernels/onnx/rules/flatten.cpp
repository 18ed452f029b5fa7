#include "kernels/onnx/node.hpp"

namespace hone::internal::flatten {
namespace {

Result<ImportedNode> translate(const Node& node) {
  return node.as(
      fmt::format("flatten input={} axis={}", to_string(node.shape(0)), node.integer("axis", 1)));
}

}  // namespace

ImportRule import_rule() { return {{"Flatten"}, translate}; }

}  // namespace hone::internal::flatten
