#include "kernels/onnx/node.hpp"

namespace hone::internal::space_to_depth {
namespace {

Result<ImportedNode> translate(const Node& node) {
  return node.as(fmt::format("space_to_depth input={} block={} mode={}", to_string(node.shape(0)),
                             node.integer("blocksize", 0),
                             node.text("mode", "DCR") == "CRD" ? "crd" : "dcr"));
}

}  // namespace

ImportRule import_rule() { return {{"SpaceToDepth"}, translate}; }

}  // namespace hone::internal::space_to_depth
