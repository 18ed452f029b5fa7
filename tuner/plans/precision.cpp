#include "tuner/plans/precision.hpp"

#include <algorithm>
#include <map>
#include <ranges>
#include <vector>

namespace hone::internal {

Result<std::set<Index>> products_that_need_f32(const std::set<Index>& products, double tolerance,
                                               const ErrorWith& error_with) {
  HONE_ASSIGN(const double in_f16, error_with({}));
  if (in_f16 <= tolerance) return std::set<Index>{};

  std::map<Index, double> alone;
  for (const Index place : products) {
    std::set<Index> others = products;
    others.erase(place);
    HONE_ASSIGN(alone[place], error_with(others));
  }
  std::vector<Index> worst(products.begin(), products.end());
  std::ranges::stable_sort(worst, std::greater{}, [&](Index place) { return alone[place]; });

  std::size_t too_few = 0;
  std::size_t enough = worst.size();
  while (enough - too_few > 1) {
    const std::size_t count = (too_few + enough) / 2;
    HONE_ASSIGN(const double error, error_with({worst.begin(), worst.begin() + count}));
    (error <= tolerance ? enough : too_few) = count;
  }
  worst.resize(enough);

  std::set<Index> kept(worst.begin(), worst.end());
  for (const Index place : std::views::reverse(worst)) {
    kept.erase(place);
    HONE_ASSIGN(const double error, error_with(kept));
    if (error > tolerance) kept.insert(place);
  }
  return kept;
}

}  // namespace hone::internal
