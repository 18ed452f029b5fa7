#include "reports/estimates.hpp"

#include <algorithm>
#include <boost/math/distributions/students_t.hpp>
#include <cmath>
#include <numeric>

namespace hone::internal::reports {
namespace {

constexpr std::size_t kParts = 5;

constexpr std::size_t kShortestStretch = 3;
constexpr double kLeastShift = 0.03;
constexpr double kLeastNoise = 0.005;

// In standard errors. It is high because the best of many splits is taken, and because nights that
// follow each other are alike.
constexpr double kClearShift = 7;

double first_decile(std::span<const double> samples, std::size_t planned = SIZE_MAX) {
  std::vector<double> values(samples.begin(), samples.end());
  const auto place =
      values.begin() + static_cast<std::ptrdiff_t>(std::min(values.size(), planned) - 1) / 10;
  std::ranges::nth_element(values, place);
  return *place;
}

// Binary segmentation. `sums` are the running sums of the levels, from zero.
void split(const std::vector<double>& sums, std::size_t begin, std::size_t end, double noise,
           std::vector<std::size_t>& places) {
  std::size_t best = 0;
  double clearest = kClearShift * noise;
  for (std::size_t at = begin + kShortestStretch; at + kShortestStretch <= end; ++at) {
    const auto before = static_cast<double>(at - begin);
    const auto after = static_cast<double>(end - at);
    const double shift =
        std::abs((sums[end] - sums[at]) / after - (sums[at] - sums[begin]) / before);
    const double clarity = shift * std::sqrt(before * after / (before + after));
    if (shift < kLeastShift || clarity <= clearest) continue;
    clearest = clarity;
    best = at;
  }
  if (best == 0) return;
  split(sums, begin, best, noise, places);
  places.push_back(best);
  split(sums, best, end, noise, places);
}

}  // namespace

double median(std::vector<double> values) {
  const auto middle = values.begin() + std::ssize(values) / 2;
  std::ranges::nth_element(values, middle);
  if (values.size() % 2 == 1) return *middle;
  return (*middle + *std::max_element(values.begin(), middle)) / 2;
}

double quantile_of(std::vector<double> values, double share) {
  const auto rank =
      static_cast<std::ptrdiff_t>(std::ceil(share * static_cast<double>(values.size())));
  const auto place = values.begin() + std::max<std::ptrdiff_t>(rank, 1) - 1;
  std::ranges::nth_element(values, place);
  return *place;
}

Summary summarise(std::span<const double> samples, std::size_t planned) {
  if (samples.empty()) return {};
  const std::size_t count = std::min(kParts, samples.size());
  std::vector<double> parts(count);
  for (std::size_t i = 0; i < count; ++i) {
    const std::size_t begin = i * samples.size() / count;
    parts[i] = first_decile(samples.subspan(begin, (i + 1) * samples.size() / count - begin));
  }
  return {first_decile(samples, planned), std::log(median(parts) / std::ranges::min(parts))};
}

double critical_value(int degrees_of_freedom, double risk) {
  return quantile(complement(boost::math::students_t(degrees_of_freedom), risk / 2));
}

std::vector<std::size_t> change_points(std::span<const double> levels) {
  const std::size_t count = levels.size();
  if (count < 2 * kShortestStretch) return {};
  std::vector<double> steps(count - 1);
  for (std::size_t i = 0; i + 1 < count; ++i) steps[i] = std::abs(levels[i + 1] - levels[i]);
  constexpr double kDeviationsInAStep = 0.954;  // The median step of normal noise.
  const double noise = std::max(median(steps) / kDeviationsInAStep, kLeastNoise);

  // A running median of three removes single bad nights, and keeps a step sharp.
  std::vector<double> sums(count + 1);
  for (std::size_t i = 0; i < count; ++i) {
    const std::size_t first = std::clamp<std::size_t>(i, 1, count - 2) - 1;
    const auto [low, high] = std::minmax(levels[first], levels[first + 1]);
    sums[i + 1] = sums[i] + std::clamp(levels[first + 2], low, high);
  }
  std::vector<std::size_t> places;
  split(sums, 0, count, noise, places);
  return places;
}

}  // namespace hone::internal::reports
