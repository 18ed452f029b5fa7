// The shapes after a node that hone can't run, by libonnx.
#pragma once

#include "kernels/onnx/node.hpp"

namespace hone::internal::importer {

// For Options::infer. libonnx crashes on some broken nodes, so it runs in a forked child. Its rules
// end at opset 17, so it is asked only of a node that is valid there too.
Result<Values> infer_outputs(const Node& node);

}  // namespace hone::internal::importer
