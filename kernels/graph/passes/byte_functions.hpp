// Tensors that are a function of one tensor of bytes, element by element, and so of 256 values.
#pragma once

#include <array>
#include <map>

#include "kernels/core/quantisation.hpp"
#include "kernels/graph/passes/quantising.hpp"

namespace hone::internal {

struct ByteFunction {
  TensorId bytes = kNoTensor;
  DataType dtype = DataType::u8;
  std::array<float, kTableEntries> values{};  // For each byte, from the lowest.

  static ByteFunction of(const Dequantised& reals);
  bool is_identity(DataType to) const;
};

class ByteFunctions {
 public:
  const ByteFunction* find(TensorId id) const;
  void add(TensorId id, const ByteFunction& function) { known_.emplace(id, function); }

  // Adds the output of a pointwise step of floats, if its inputs are scalar constants and functions
  // of the same bytes. One of them may be so by way of other bytes, as a quantised sigmoid is.
  void follow(const Graph& graph, const Step& step);

 private:
  // The function, and the same in terms of each earlier tensor of bytes that it comes from.
  std::vector<ByteFunction> forms_of(TensorId id) const;

  std::map<TensorId, ByteFunction> known_;
};

}  // namespace hone::internal
