// What is estimated from samples and from a history.
#include "reports/estimates.hpp"

#include <boost/test/unit_test.hpp>
#include <random>

namespace hone::internal::reports {

BOOST_AUTO_TEST_SUITE(estimates)

BOOST_AUTO_TEST_CASE(change_points_find_steps_and_not_single_bad_nights) {
  std::mt19937 random(1);
  std::vector<double> levels(60);
  for (int i = 0; i < 60; ++i)
    levels[i] = std::normal_distribution(i >= 20 && i < 45 ? 0.2 : 0.0, 0.01)(random);
  levels[7] = levels[59] = 1;
  BOOST_CHECK((change_points(levels) == std::vector<std::size_t>{20, 45}));
}

BOOST_AUTO_TEST_CASE(samples_past_those_planned_can_only_lower_a_time) {
  std::vector<double> samples(30, 2.0);
  samples.resize(300, 3.0);
  BOOST_CHECK_EQUAL(summarise(samples, 30).seconds, 2);
  samples.resize(303, 1.0);
  BOOST_CHECK_EQUAL(summarise(samples, 30).seconds, 1);
}

BOOST_AUTO_TEST_SUITE_END()

}  // namespace hone::internal::reports
