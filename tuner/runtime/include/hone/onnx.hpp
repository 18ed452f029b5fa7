// The optional library hone::onnx, which opens ONNX files in process. It must be of the same
// version as libhone.
#pragma once

#include "hone/hone.hpp"

namespace hone {

namespace internal {
struct OnnxState;
}  // namespace internal

// The model at these sizes of its symbolic dimensions, with no choices of its own. A model with
// nodes that hone can't run gives Code::bad_input, and names their types. Its files must stay as
// they are while the network lasts. With `math` at f16, its products may use f16 arithmetic.
HONE_API Result<Network> open_onnx(const std::string& path, const Dimensions& sizes = {},
                                   DataType math = DataType::f32);

// A model that is parsed once and gives a network at any sizes, each as open_onnx() would. It is an
// immutable value, cheap to copy.
class HONE_API OnnxModel {
 public:
  static Result<OnnxModel> open(const std::string& path, DataType math = DataType::f32);

  // In the model's order.
  std::vector<std::string> input_names() const;
  std::vector<std::string> output_names() const;

  // Whether the model gives every size of its inputs, so that it has only one network.
  bool has_fixed_sizes() const;

  Result<Network> with_sizes(const Dimensions& sizes) const;

  // One shape for each input. The network's dimensions() are empty.
  Result<Network> for_inputs(const std::vector<Shape>& shapes) const;

 private:
  OnnxModel() = default;
  std::shared_ptr<const internal::OnnxState> state_;
};

}  // namespace hone
