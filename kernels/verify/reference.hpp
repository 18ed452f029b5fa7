// What "correct" means.
//
// Data movement is bit-exact. Elsewhere the largest error is at most 1e-4 (f32) or 2e-3 (f16) of
// the scale: the largest magnitude of the float64 reference before its activation, or the root sum
// of squares of one output's products if that is larger.
#pragma once

#include <cstdint>
#include <optional>
#include <vector>

#include "kernels/core/host_tensor.hpp"
#include "kernels/core/problem.hpp"

namespace hone::internal {

// One for each of Problem::given(), in logical order. An optional one may be empty.
using Operands = std::vector<Bytes>;

// For arithmetic, values of zero mean and unit variance. For data movement, any bits. An operand's
// own typical range comes before either.
Operands random_operands(const Problem& problem, std::uint64_t seed);

// Every element +1 or -1. With no activation, an error of 0.25 then exposes one dropped term.
Operands sign_operands(const Problem& problem, std::uint64_t seed);

// What one output of a problem should be.
class Expected {
 public:
  Expected(const Problem& problem, std::size_t output, const Operands& operands,
           double max_products);

  bool is_sampled() const { return step_ > 1; }
  void set_tolerance(double tolerance) { tolerance_ = tolerance; }
  Result<double> compare(std::span<const std::byte> output) const;

 private:
  void compute_arithmetic(const Problem& problem, const Operands& operands, double max_products);
  void compute_movement(const Problem& problem, const Operands& operands);

  // From an index in the output's memory to the logical one.
  Index logical_index(Index stored) const;
  Status mismatch(Index stored, double got, double expected) const;

  Operand operand_;
  Index first_ = 0;             // The elements of the outputs before this one.
  Bytes exact_;                 // Of data movement, as it lies in memory.
  std::vector<double> values_;  // Of arithmetic: every step_-th element in memory.
  Index step_ = 1;
  double scale_ = 0;
  double tolerance_ = 0;
};

class Reference {
 public:
  // Computed on threads. Past `max_products`, it holds a sample of the outputs, and the others are
  // only required to be finite and within a few times the scale.
  Reference(const Problem& problem, const Operands& operands, double max_products = 2.5e8);

  bool is_sampled() const { return outputs_[0].is_sampled(); }

  // Replaces the rule above with a bound on the absolute error.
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
