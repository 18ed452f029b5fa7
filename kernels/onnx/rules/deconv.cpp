#include "kernels/onnx/filter.hpp"

namespace hone::internal::deconv {
namespace {

Result<ImportedNode> translate(const Node& node) {
  HONE_ASSIGN(NodeWindow window, filter_window(node));
  HONE_ASSIGN(const Shape extra, window.sides(node, "output_padding", 0, 0));
  Shape wanted = {window.input[2] * window.stride[0], window.input[3] * window.stride[1]};
  const bool has_shape = !node.integers("output_shape").empty();
  if (has_shape) {
    // Some exporters put the batch and the channels first.
    Node spatial = node;
    Shape& sizes = spatial.attributes["output_shape"].integers;
    if (sizes.size() == node.shape(0).size()) sizes.erase(sizes.begin(), sizes.begin() + 2);
    HONE_ASSIGN(wanted, window.sides(spatial, "output_shape", 1, 1));
  }
  if (has_shape || window.pads_to_same()) {
    for (const int axis : {0, 1}) {
      const Index last = (window.input[axis + 2] - 1) * window.stride[axis];
      window.share_pad(axis, last + extra[axis] - wanted[axis] + window.reach(axis));
    }
  }
  const Index groups = node.integer("group", 1);
  if (groups < 1 || groups > kMaxElements) return bad_input("group {} is impossible", groups);
  const std::string line = fmt::format("deconv {} out={} groups={} output_pad={}", window.text(),
                                       node.shape(1)[1] * groups, groups, to_string(extra));
  return with_filter_checked(node, window.as(node, line));
}

}  // namespace

ImportRule import_rule() { return {{"ConvTranspose"}, translate}; }

}  // namespace hone::internal::deconv
