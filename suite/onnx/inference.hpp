// The outputs of one node that is not imported, from its inputs.
#pragma once

#include <optional>
#include <vector>

#include "kernels/import/node.hpp"

namespace hone::internal {

// By libonnx, which may crash on a broken node. Its rules end at opset 17, so it is asked only of a
// node that is valid there too. An output has no shape unless that is certain; the error says why
// none has.
Result<std::vector<NodeTensor>> infer_outputs(Node node);

// The first output, with its values, of a constant or of the integer arithmetic on shapes that
// exporters write before a Reshape or a Resize.
std::optional<NodeTensor> evaluate(const Node& node);

// Values are kept as doubles, and a slice's end is often the largest integer.
Index to_index(double value);

}  // namespace hone::internal
