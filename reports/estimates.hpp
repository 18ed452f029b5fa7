// The statistics behind a verdict. Differences and noise are of the logarithms of times.
#pragma once

#include <span>
#include <vector>

namespace hone::internal::reports {

double median(std::vector<double> values);

struct Summary {
  // The first decile. A busy machine only ever adds time, so this moves far less from night to
  // night than the median does, and unlike the least it doesn't fall as samples are added.
  double seconds = 0;

  // How far the quieter parts of the run disagree on that.
  double spread = 0;
};

// Of samples in the order taken. Those past the first `planned` were taken since the machine seemed
// busy, so each that is faster takes the place of a slower one.
Summary summarise(std::span<const double> samples, std::size_t planned);

// The least of `values` that this share of them doesn't pass.
double quantile_of(std::vector<double> values, double share);

// How many standard errors either side an interval must reach to fail with this chance.
double critical_value(int degrees_of_freedom, double risk);

// The places at which the level shifts, rising. Each starts a stretch of three or more values.
// A slow drift shows as several.
std::vector<std::size_t> change_points(std::span<const double> levels);

}  // namespace hone::internal::reports
