// What the rules for Conv and ConvTranspose share.
#pragma once

#include "kernels/onnx/window.hpp"

namespace hone::internal {

// The window of a node whose second input is its filter.
inline Result<NodeWindow> filter_window(const Node& node) {
  HONE_TRY(node.require_weights());
  const Shape& weights = node.shape(1);
  if (weights.size() != node.shape(0).size() || weights.size() < 3) {
    return bad_input("its input {} and weights {} must have one rank, of at least 3",
                     to_string(node.shape(0)), to_string(weights));
  }
  return NodeWindow::of(node, {weights.begin() + 2, weights.end()});
}

// Refuses weights or a bias that don't suit the problem that the node became.
inline Result<ImportedNode> with_filter_checked(const Node& node, Result<ImportedNode> imported) {
  if (!imported) return imported;
  const std::span<const Operand> wanted = imported->problem.constants();
  if (node.shape(1)[0] != wanted[0].shape[0] || node.shape(1)[1] != wanted[0].shape[1]) {
    return bad_input("its weights {} don't suit its input {} with group {}",
                     to_string(node.shape(1)), to_string(node.shape(0)), node.integer("group", 1));
  }
  if (node.has_input(2) && node.shape(2) != wanted[1].shape) {
    return bad_input("its bias is {}, not {}", to_string(node.shape(2)),
                     to_string(wanted[1].shape));
  }
  return imported;
}

}  // namespace hone::internal
