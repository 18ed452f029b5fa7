// The values of small constants. Exporters compute the operands of a Reshape, Resize, Pad, Slice or
// Expand from other tensors' shapes, so later shapes are known only if that arithmetic is followed.
#pragma once

#include <optional>
#include <vector>

#include "kernels/onnx/node.hpp"

namespace hone::internal {

// The output of a Constant, Shape or Size, which needs no input's values.
std::optional<NodeTensor> constant_of(const Node& node);

// The values of the node's first output, whose type and shape are in `output`. Nothing unless the
// inputs' values are known, and the output is small and certain.
std::optional<std::vector<double>> evaluate(const Node& node, const NodeTensor& output);

// Values are kept as doubles, and a slice's end is often the largest integer.
Index to_index(double value);

// Counts a negative axis or index from the end. Nothing if it is out of range.
std::optional<Index> place_in(Index size, Index position);

}  // namespace hone::internal
