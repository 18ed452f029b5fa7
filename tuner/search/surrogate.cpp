#include "tuner/search/surrogate.hpp"

#include <algorithm>
#include <cmath>
#include <numeric>

namespace hone::internal {
namespace {

// Before any trial: how much an axis matters, and by what factor that may be wrong.
constexpr double kUsualWeight = 0.3;
constexpr double kWeightSpread = 0.9;

// The share of the variance that is a trial's noise.
constexpr double kNoise = 0.05;

// Speeds are taken to spread this much, with the authority of this many trials.
constexpr double kUsualDeviation = 0.25;
constexpr double kUsualTrials = 3;

// A config is expected to lose this share of the speed for each range that it is at an end of.
constexpr double kEndHandicap = 0.03;

// Sizes multiply, into work groups, tiles and memory. So two configs are less alike, by this much,
// for each step of difference between the sums of their places in the ranges.
constexpr double kVolumeWeight = 0.15;

double dot(const double* a, const double* b, std::size_t count) {
  return std::transform_reduce(a, a + count, b, 0.0);
}

}  // namespace

void Surrogate::Dimension::set_weight(double value) {
  weight = value;
  likeness.resize(size * size);
  for (std::size_t i = 0; i < size; ++i) {
    for (std::size_t j = 0; j < size; ++j) {
      // Even neighbouring sizes differ by more than their gap suggests: one may divide the extent.
      const double gap = static_cast<double>(std::max(i, j) - std::min(i, j));
      const double distance = i == j       ? 0
                              : is_ordered ? 0.1 + 1.2 * gap / std::max<double>(size - 1, 2)
                                           : 1;
      likeness[i * size + j] = std::exp(-weight * distance);
    }
  }
}

Surrogate::Surrogate(const std::vector<Axis>& axes, bool are_ranges) {
  for (const Axis& axis : axes) {
    const std::size_t size = axis.values.size();
    const bool is_ordered = std::ranges::all_of(axis.values, &Value::is_number);
    dimensions_.push_back({size, is_ordered, are_ranges && is_ordered && size > 2});
    dimensions_.back().set_weight(kUsualWeight);
  }
}

double Surrogate::handicap(const Point& point) const {
  double sum = 0;
  for (std::size_t i = 0; i < point.size(); ++i) {
    if (!dimensions_[i].is_range) continue;
    sum += std::pow(2.0 * point[i] / static_cast<double>(dimensions_[i].size - 1) - 1, 2);
  }
  return kEndHandicap * sum;
}

double Surrogate::likeness(const Point& a, const Point& b) const {
  double product = 1;
  int steps = 0;
  for (std::size_t i = 0; i < a.size(); ++i) {
    product *= dimensions_[i].likeness[a[i] * dimensions_[i].size + b[i]];
    if (dimensions_[i].is_range) steps += a[i] - b[i];
  }
  return steps == 0 ? product : product * std::exp(-kVolumeWeight * std::abs(steps));
}

void Surrogate::solve(std::span<double> b, std::size_t count) const {
  for (std::size_t i = 0; i < count; ++i) {
    const double* row = &factor_[i * points_.size()];
    b[i] = (b[i] - dot(row, b.data(), i)) / row[i];
  }
}

double Surrogate::factorise() {
  const std::size_t count = points_.size();
  const std::size_t known = speeds_.size();
  factor_.resize(count * count);
  double log_determinant = 0;
  for (std::size_t i = 0; i < count; ++i) {
    double* row = &factor_[i * count];
    for (std::size_t j = 0; j < i; ++j) row[j] = likeness(points_[i], points_[j]);
    solve({row, i}, i);
    row[i] = std::sqrt(std::max(1 + kNoise - dot(row, row, i), kNoise));
    if (i < known) log_determinant += std::log(row[i]);
  }
  // Trials crowd round the best, so their plain mean would flatter the untried configs.
  std::vector<double> ones(known, 1);
  solve(ones, known);
  residuals_ = speeds_;
  solve(residuals_, known);
  mean_ = dot(ones.data(), residuals_.data(), known) / dot(ones.data(), ones.data(), known);
  for (std::size_t i = 0; i < known; ++i) residuals_[i] -= mean_ * ones[i];
  const double evidence = static_cast<double>(known) - 1 + kUsualTrials;
  variance_ = (dot(residuals_.data(), residuals_.data(), known) +
               kUsualTrials * kUsualDeviation * kUsualDeviation) /
              evidence;

  double likelihood = -0.5 * evidence * std::log(variance_) - log_determinant;
  for (const Dimension& dimension : dimensions_) {
    likelihood -= 0.5 * std::pow(std::log(dimension.weight / kUsualWeight) / kWeightSpread, 2);
  }
  return likelihood;
}

void Surrogate::fit(std::vector<Point> points, std::vector<double> speeds) {
  points_ = std::move(points);
  speeds_ = std::move(speeds);
  for (std::size_t i = 0; i < speeds_.size(); ++i) speeds_[i] += handicap(points_[i]);
  factorise();
}

void Surrogate::reweigh() {
  double best = factorise();
  for (Dimension& dimension : dimensions_) {
    if (dimension.size == 1) continue;
    const double before = dimension.weight;
    for (const double step : {0.55, 1.8}) {
      dimension.set_weight(before * step);
      if (const double likelihood = factorise(); likelihood > best) {
        best = likelihood;
        break;
      }
      dimension.set_weight(before);
    }
  }
  factorise();
}

Surrogate::Guess Surrogate::guess(const Point& point) const {
  std::vector<double> links(points_.size());
  for (std::size_t i = 0; i < links.size(); ++i) links[i] = likeness(point, points_[i]);
  solve(links, links.size());
  const double unexplained = std::max(1 - dot(links.data(), links.data(), links.size()), 1e-9);
  return {mean_ - handicap(point) + dot(links.data(), residuals_.data(), residuals_.size()),
          std::sqrt(variance_ * unexplained)};
}

}  // namespace hone::internal
