#include <algorithm>

#include "kernels/onnx/window.hpp"

namespace hone::internal::pool {
namespace {

// ceil_mode is more padding at the end, unless the last window would start in the padding.
void pad_for_ceiling(NodeWindow& window) {
  for (const int axis : {0, 1}) {
    const Index end = window.input[axis + 2] + window.pad[axis];
    const Index room = end + window.pad[axis + 2] - window.kernel[axis];
    const Index last =
        divide_up(room + window.stride[axis], window.stride[axis]) * window.stride[axis] -
        window.stride[axis];
    if (last < end) window.pad[axis + 2] += last - room;
  }
}

Result<ImportedNode> translate(const Node& node) {
  const Shape& input = node.shape(0);
  const Shape image(input.begin() + std::min<std::size_t>(input.size(), 2), input.end());
  const bool is_global = node.type.starts_with("Global");
  HONE_ASSIGN(NodeWindow window,
              NodeWindow::of(node, is_global ? image : node.integers("kernel_shape")));
  if (window.dilation != Shape{1, 1}) return skipped("it is dilated");
  if (node.outputs.size() > 1 && !node.outputs[1].empty()) return skipped("it gives indices too");
  window.pad_forward();
  const Shape written = window.pad;
  if (node.integer("ceil_mode", 0) != 0) pad_for_ceiling(window);
  const bool counts_pad = node.integer("count_include_pad", 0) != 0 && written != Shape(4);
  if (counts_pad && window.pad != written)
    return skipped("its average counts only part of its padding");
  for (const int side : {0, 1, 2, 3}) {
    if (window.pad[side] >= window.kernel[side % 2]) return skipped("a window is all padding");
  }
  return window.as(
      node, fmt::format("pool input={} kernel={} stride={} pad={} mode={} count_pad={:d}",
                        to_string(window.input), to_string(window.kernel), to_string(window.stride),
                        to_string(window.pad), node.type.ends_with("MaxPool") ? "max" : "average",
                        counts_pad));
}

}  // namespace

ImportRule import_rule() {
  return {{"MaxPool", "AveragePool", "GlobalMaxPool", "GlobalAveragePool"}, translate};
}

}  // namespace hone::internal::pool
