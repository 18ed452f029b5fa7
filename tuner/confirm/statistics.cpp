#include "tuner/confirm/statistics.hpp"

#include <algorithm>
#include <boost/math/distributions/students_t.hpp>
#include <cmath>
#include <numeric>
#include <vector>

namespace hone::internal {
namespace {

std::size_t trimmed_from(std::size_t count) { return count / 5; }

double trimmed_mean(std::vector<double>& values) {
  std::ranges::sort(values);
  const auto cut = static_cast<Index>(trimmed_from(values.size()));
  return std::accumulate(values.begin() + cut, values.end() - cut, 0.0) /
         static_cast<double>(std::ssize(values) - 2 * cut);
}

}  // namespace

double typical_seconds(std::span<const double> samples) {
  std::vector<double> logarithms(samples.size());
  std::ranges::transform(samples, logarithms.begin(), [](double each) { return std::log(each); });
  return std::exp(trimmed_mean(logarithms));
}

Gain paired_gain(std::span<const double> before, std::span<const double> after, double confidence) {
  std::vector<double> gains(before.size());
  for (std::size_t i = 0; i < gains.size(); ++i) gains[i] = std::log(before[i] / after[i]);
  const double mean = trimmed_mean(gains);

  const std::size_t cut = trimmed_from(gains.size());
  std::fill_n(gains.begin(), cut, gains[cut]);
  std::fill_n(gains.rbegin(), cut, gains[gains.size() - 1 - cut]);
  const double centre = std::reduce(gains.begin(), gains.end()) / static_cast<double>(gains.size());
  double squares = 0;
  for (const double gain : gains) squares += (gain - centre) * (gain - centre);
  const auto kept = static_cast<double>(gains.size() - 2 * cut);
  const double margin = quantile(boost::math::students_t(kept - 1), (1 + confidence) / 2) *
                        std::sqrt(squares / (kept * (kept - 1)));
  return {std::exp(mean), std::exp(mean - margin), std::exp(mean + margin)};
}

}  // namespace hone::internal
