// A guess at the speed of one variant's untried configs, with its uncertainty: a Gaussian process
// over the variant's axes. Two configs are alike in so far as their values are, and how much each
// axis matters is learnt from the trials.
#pragma once

#include <cstdint>
#include <span>
#include <vector>

#include "kernels/core/space.hpp"

namespace hone::internal {

// A config as the place of its value on each axis.
using Point = std::vector<std::uint16_t>;

class Surrogate {
 public:
  struct Guess {
    double mean;
    double deviation;
  };

  // With `are_ranges`, each axis of numbers is taken for a size, and its values for its author's
  // guess at a range round the best. That holds for users' kernels, but hone's have tighter lists.
  Surrogate(const std::vector<Axis>& axes, bool are_ranges);

  // `speeds`, as shares of the best of all variants, belong to the first of `points`. The rest are
  // being tried: they add no knowledge yet, but nothing more is to be learnt near them.
  void fit(std::vector<Point> points, std::vector<double> speeds);

  // Makes the last fit likelier by changing how much each axis matters.
  void reweigh();

  Guess guess(const Point& point) const;

 private:
  struct Dimension {
    std::size_t size;
    bool is_ordered;
    bool is_range;
    double weight;
    std::vector<double> likeness;  // Of each pair of values.
    void set_weight(double value);
  };

  // Before any trial: how much slower than the middle of the ranges it is likely to be.
  double handicap(const Point& point) const;

  double likeness(const Point& a, const Point& b) const;

  // Solves the first `count` rows of L x = b in place.
  void solve(std::span<double> b, std::size_t count) const;

  // Gives the logarithm of the fit's likelihood.
  double factorise();

  std::vector<Dimension> dimensions_;
  std::vector<Point> points_;
  std::vector<double> speeds_;
  std::vector<double> factor_;     // L, the Cholesky factor of the points' likenesses.
  std::vector<double> residuals_;  // L^-1 (speeds - mean).
  double mean_ = 0;
  double variance_ = 0;
};

}  // namespace hone::internal
