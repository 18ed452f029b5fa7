#include "tuner/plans/precision.hpp"

#include <cmath>
#include <map>

#include "kernels/tests/expect.hpp"

using namespace hone::internal;

namespace {

// Errors add in squares.
std::set<Index> kept_for(const std::map<Index, double>& errors, double tolerance) {
  std::set<Index> products;
  for (const auto& [place, error] : errors) products.insert(place);
  return must(products_that_need_f32(products, tolerance, [&](const std::set<Index>& in_f32) {
    double total = 0;
    for (const auto& [place, error] : errors)
      total = std::hypot(total, in_f32.contains(place) ? 0 : error);
    return hone::Result<double>(total);
  }));
}

}  // namespace

BOOST_AUTO_TEST_SUITE(precisions)

BOOST_AUTO_TEST_CASE(only_the_products_that_need_it_stay_in_f32) {
  const std::map<Index, double> errors{{0, 1}, {2, HUGE_VAL}, {3, 2}, {5, 10}, {8, 2.5}};
  BOOST_CHECK(kept_for(errors, 100) == std::set<Index>{2});
  BOOST_CHECK(kept_for(errors, 4) == (std::set<Index>{2, 5}));
  BOOST_CHECK(kept_for(errors, 3) == (std::set<Index>{2, 5, 8}));
  BOOST_CHECK(kept_for(errors, 0.5).size() == errors.size());
  BOOST_CHECK(kept_for({{0, 1}, {1, 1}}, 2).empty());
}

BOOST_AUTO_TEST_SUITE_END()
