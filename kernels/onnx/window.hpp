// The attributes of a node that slides a window over one or two axes. One axis becomes the width of
// an image that is one row high.
#pragma once

#include "kernels/onnx/node.hpp"

namespace hone::internal {

struct NodeWindow {
  Shape input;   // N x C x H x W.
  Shape kernel;  // These three are H x W.
  Shape stride;
  Shape dilation;
  Shape pad;  // Top, left, bottom and right, as written: `auto_pad` is not applied.
  std::string auto_pad;
  bool is_row = false;

  // `kernel` has one size for each of the input's spatial axes.
  static Result<NodeWindow> of(const Node& node, const Shape& kernel);

  // An attribute with one number for each spatial axis, as H x W.
  Result<Shape> sides(const Node& node, std::string_view name, Index fallback, Index least) const;

  Index reach(int axis) const { return (kernel[axis] - 1) * dilation[axis] + 1; }
  bool pads_to_same() const { return auto_pad.starts_with("SAME"); }

  // Shares `total` between the two ends of an axis. Only SAME_UPPER puts an odd one at the end.
  void share_pad(int axis, Index total);

  // Applies `auto_pad` as a Conv or a pool does.
  void pad_forward();

  // "input=1x3x8x8 kernel=3x3 stride=1x1 pad=0x0x0x0 dilation=1x1"
  std::string text() const;

  // As Node::as, with the output in the node's own rank.
  Result<ImportedNode> as(const Node& node, const std::string& line) const;
};

}  // namespace hone::internal
