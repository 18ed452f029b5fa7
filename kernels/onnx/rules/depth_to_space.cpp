#include "kernels/core/text.hpp"
#include "kernels/onnx/node.hpp"

namespace hone::internal::depth_to_space {
namespace {

Result<ImportedNode> translate(const Node& node) {
  const std::string mode = node.text("mode", "DCR");
  if (mode != "DCR" && mode != "CRD") return bad_input("mode {} is not DCR or CRD", quote(mode));
  return node.as(fmt::format("depth_to_space input={} block={} mode={}", to_string(node.shape(0)),
                             node.integer("blocksize", 0), mode));
}

}  // namespace

ImportRule import_rule() { return {{"DepthToSpace"}, translate}; }

}  // namespace hone::internal::depth_to_space
