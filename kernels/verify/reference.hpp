// What "correct" means.
//
// Data movement is bit-exact. Elsewhere the largest error is at most 1e-4 (f32), 2e-3 (f16) or 1e-2
// (math=f16) of the scale: the largest magnitude of the float64 reference before its activation, or
// of a residual, or the root sum of squares of one output's products if that is larger. Integers
// are exact, but that a quantised output may round either way beside a tie. A NaN or an infinity
// must be where the reference has one. An expression may also be off by what it makes of the
// rounding of its arguments, as at a step or a pole.
#pragma once

#include <vector>

#include "kernels/graph/references.hpp"
#include "kernels/verify/operands.hpp"

namespace hone::internal {

// What one output of a problem should be.
class Expected {
 public:
  Expected(const Problem& problem, std::size_t output, const Operands& operands,
           double max_products);
  Expected(Operand operand, std::span<const std::byte> given);

  bool is_sampled() const { return step_ > 1; }
  void set_share(double share) { tolerance_ = share * scale_; }
  void set_tolerance(double tolerance) { tolerance_ = tolerance; }
  Result<double> compare(std::span<const std::byte> output) const;

 private:
  void compute_arithmetic(const Problem& problem, const Operands& operands, double max_products);

  void apply(const Activation& activation, const ReferenceSums& sums);
  bool admits(double got, Index sample) const;

  // From an index in the output's memory to the logical one.
  Index logical_index(Index stored) const;
  Status mismatch(Index stored, double got, double expected) const;

  Operand operand_;
  Index first_ = 0;             // The elements of the outputs before this one.
  Bytes exact_;                 // Of data movement, as it lies in memory.
  std::vector<double> values_;  // Of arithmetic: every step_-th element in memory.
  std::vector<float> slacks_;   // Of each of those: see Sum::slack.
  Index step_ = 1;
  bool is_tame_ = true;  // No output is far past the scale.
  double scale_ = 0;
  double tolerance_ = 0;
};

class Reference {
 public:
  static constexpr double kUsualProducts = 2.5e8;

  // Computed on threads. Past `max_products`, it holds a sample of the outputs, and the others are
  // only required to be finite and within a few times the scale.
  Reference(const Problem& problem, const Operands& operands, double max_products = kUsualProducts);

  // From outputs that are known to be right, with any other share of their scale as the tolerance.
  Reference(const Problem& problem, std::span<const Bytes> outputs, std::optional<double> share);

  bool is_sampled() const { return outputs_[0].is_sampled(); }

  void set_share(double share) {
    for (Expected& output : outputs_) output.set_share(share);
  }

  // Replaces the share of the scale with a bound on the absolute error.
  void set_tolerance(double tolerance) {
    for (Expected& output : outputs_) output.set_tolerance(tolerance);
  }

  // `output` is as it lies on a device. Gives its largest error as a share of the scale, or
  // Code::wrong_output with the place and both values.
  Result<double> compare(std::span<const std::byte> output, std::size_t index = 0) const {
    return outputs_[index].compare(output);
  }

 private:
  std::vector<Expected> outputs_;
};

}  // namespace hone::internal
