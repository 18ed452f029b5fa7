// Calling operators' references: what evaluating a graph and verifying a kernel share.
#pragma once

#include <functional>

#include "kernels/core/host_tensor.hpp"
#include "kernels/core/quantisation.hpp"

namespace hone::internal {

// Shares the range from 0 up to `count` among threads, if it costs enough operations to repay them.
void in_parallel(Index count, double cost, const std::function<void(Index, Index)>& work);

// An operator's Arithmetic on a problem's inputs and constants. An absent constant is zeros.
class ReferenceSums {
 public:
  ReferenceSums(const Problem& problem, const std::vector<Bytes>& logical);

  // An output before its activation. One of integers has had that too.
  Sum operator()(Index output) const;

  // Of one output. Zero if the problem has none.
  double residual(Index index) const { return residual_.empty() ? 0 : residual_[index]; }

 private:
  std::vector<float> take_input(Index input);
  void dequantise(const Problem& problem);
  Sum added(const ByteSum& sum, double x, Index output) const;

  Arithmetic arithmetic_;
  Operand output_;
  std::optional<Quantisation> quantisation_;
  std::vector<std::vector<float>> floats_;
  std::vector<std::vector<std::int32_t>> integers_;
  std::vector<float> residual_;
};

// One whole output, as it lies in memory, from Problem::given() in logical order.
Bytes reference_output(const Problem& problem, std::size_t output,
                       const std::vector<Bytes>& logical);

}  // namespace hone::internal
