// The outputs of one node that is not imported, from its inputs.
#pragma once

#include <vector>

#include "kernels/onnx/node.hpp"

namespace hone::internal {

// By libonnx, which may crash on a broken node. Its rules end at opset 17, so it is asked only of a
// node that is valid there too. An output has no shape unless that is certain; the error says why
// none has.
Result<std::vector<NodeTensor>> infer_outputs(Node node);

}  // namespace hone::internal
