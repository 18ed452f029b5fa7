#include "kernels/onnx/node.hpp"

namespace hone::internal::concat {
namespace {

Result<ImportedNode> translate(const Node& node) {
  // Before opset 4 the axis had a default.
  if (!node.has("axis") && node.opset >= 4) return bad_input("it has no axis");
  std::string inputs;
  for (std::size_t i = 0; i < node.inputs.size(); ++i) {
    if (node.has_input(i)) inputs += (inputs.empty() ? "" : "+") + to_string(node.shape(i));
  }
  return node.as(fmt::format("concat input={} axis={}", inputs, node.integer("axis", 1)));
}

}  // namespace

ImportRule import_rule() { return {{"Concat"}, translate}; }

}  // namespace hone::internal::concat
