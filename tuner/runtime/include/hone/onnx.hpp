// The optional library hone::onnx, which opens ONNX files in process. It must be of the same
// version as libhone.
#pragma once

#include "hone/hone.hpp"

namespace hone {

// The model at these sizes of its symbolic dimensions, with no choices of its own. A model with
// nodes that hone can't run gives Code::bad_input, and names their types. Its files must stay as
// they are while the network lasts. With `math` at f16, its products may use f16 arithmetic.
HONE_API Result<Network> open_onnx(const std::string& path, const Dimensions& sizes = {},
                                   DataType math = DataType::f32);

}  // namespace hone
