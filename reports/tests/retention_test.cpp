// Which runs pruning removes.
#include "reports/retention.hpp"
#include "reports/tests/nights.hpp"

namespace hone::internal::reports {

BOOST_FIXTURE_TEST_SUITE(pruning, Nights)

BOOST_AUTO_TEST_CASE(pruning_keeps_an_open_regression_and_thinning_a_night_a_week) {
  run(70);
  const auto count_removed = [&](const Retention& retention) {
    return runs_to_remove(*history, comparison, retention).size();
  };
  judge();
  BOOST_CHECK_EQUAL(count_removed({.latest = 7}), 63);
  BOOST_CHECK_EQUAL(count_removed({.before = history->runs[20].started_at}), 20);
  BOOST_CHECK_EQUAL(count_removed({.latest = 8, .thins = true}), 62 - 9);
  layers[0].seconds = 2e-3;
  run(20);
  judge();
  must(store.prune({.runs = runs_to_remove(*history, comparison, {})}));
  expect(Verdict::slower, Cause::unknown, Code::regression);
  BOOST_CHECK(first().since == "n71" && history->runs.size() == 31);
}

BOOST_AUTO_TEST_SUITE_END()

}  // namespace hone::internal::reports
