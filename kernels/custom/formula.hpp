// The arithmetic in a kernel file: shapes, constraints and launch sizes. It takes the spellings of
// both C and Python. Numbers are real, so `/` doesn't round, and `a < b < c` means what it says.
#pragma once

#include <span>
#include <string>
#include <vector>

#include "kernels/core/tensor.hpp"

namespace hone::internal::custom {

class Formula {
 public:
  static Result<Formula> parse(std::string_view text, std::span<const std::string> names);

  // `values` are those of the names. Division by zero gives a NaN, which is neither true nor a
  // size.
  double operator()(std::span<const double> values) const { return value_of(root_, values); }
  bool holds(std::span<const double> values) const { return is_true((*this)(values)); }

  // Refuses what is not a whole number from `least` to kMaxElements.
  Result<Index> whole(std::span<const double> values, Index least = 1) const;

  bool uses(std::size_t name) const;
  const std::string& text() const { return text_; }

  // What a word stands for, so that it can be compared with one in quotes.
  static double number_of(std::string_view word);

 private:
  class Parser;
  using Function = double (*)(double, double);

  // A number, a name, a function of two others, or the choice of `second` or `third` by `first`.
  struct Node {
    double number = 0;
    int name = -1;
    Function function = nullptr;
    int first = -1;
    int second = -1;
    int third = -1;
  };

  static bool is_true(double value) { return value < 0 || value > 0; }
  double value_of(int place, std::span<const double> values) const;

  std::string text_;
  std::vector<Node> nodes_;
  int root_ = 0;
};

bool is_identifier(std::string_view text);

}  // namespace hone::internal::custom
