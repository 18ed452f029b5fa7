#include "kernels/onnx/filter.hpp"

namespace hone::internal::conv {
namespace {

Result<ImportedNode> translate(const Node& node) {
  HONE_ASSIGN(NodeWindow window, filter_window(node));
  window.pad_forward();
  const std::string line = fmt::format("conv {} out={} groups={}", window.text(), node.shape(1)[0],
                                       node.integer("group", 1));
  return with_filter_checked(node, window.as(node, line));
}

}  // namespace

ImportRule import_rule() { return {{"Conv"}, translate}; }

}  // namespace hone::internal::conv
