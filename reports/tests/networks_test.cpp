// Verdicts on whole networks: their steps and their limits.
#include "reports/formats.hpp"
#include "reports/tests/nights.hpp"

namespace hone::internal::reports {

BOOST_FIXTURE_TEST_SUITE(networks, Nights)

BOOST_AUTO_TEST_CASE(a_changed_model_is_the_cause_and_its_steps_are_listed_by_what_they_add) {
  add_network();
  run();
  structure = "two";
  steps[7].problem = "gemm m=25 n=9 k=1";
  step_seconds[7] *= 25;
  steps[2].count = 10;
  steps.pop_back();
  run();
  const Finding& found = net();
  BOOST_CHECK(&found == comparison.findings.data() && found.cause == Cause::model &&
              comparison.code() == Code::regression);
  BOOST_CHECK(holds(comparison.headline(), "net is 4.") &&
              holds(comparison.headline(), " times as slow: 1 regression"));
  BOOST_REQUIRE_EQUAL(found.steps.size(), 3);
  BOOST_CHECK_EQUAL(found.steps[0].old_problem, "gemm m=1 n=9 k=1");
  BOOST_CHECK_CLOSE(found.steps[0].added(), 24e-3, 10);
  BOOST_CHECK(found.steps[1].old_count == 1 && found.steps[1].new_count == 10 &&
              found.steps[2].new_count == 0);
  BOOST_CHECK(
      holds(as_table(comparison), "model   gemm m=1 n=4 k=1 (runs 10 times, was 1; node2)"));
}

BOOST_AUTO_TEST_CASE(a_network_shows_a_small_change_among_noisy_layers_and_names_its_step) {
  add_network();
  noise = 0.08;
  run(15);
  noise = 0;
  BOOST_CHECK(net().verdict == Verdict::same && net().steps.empty());
  steps[4].source_hash = "b";
  step_seconds[4] *= 1.7;
  for (int night = 0; night < 2; ++night) {
    run();
    const Finding& found = net();
    BOOST_REQUIRE(found.verdict == Verdict::slower && found.cause == Cause::source);
    BOOST_CHECK(found.steps.at(0).step.nodes[0] == "node4" &&
                found.steps[0].cause == Cause::source);
  }
}

BOOST_AUTO_TEST_CASE(cores_that_were_moved_apart_account_for_a_small_change_and_not_a_large_one) {
  add_network();
  run(15);
  handover *= 3;
  for (const double slowdown : {1.1, 1.5}) {
    step_seconds.assign(10, 1e-3 * slowdown);
    run();
    BOOST_CHECK((net().cause == Cause::machine) == (slowdown < 1.2));
    BOOST_CHECK((comparison.code() == Code::regression) == (slowdown > 1.2));
  }
}

BOOST_AUTO_TEST_CASE(a_limit_fails_even_the_first_night) {
  add_network();
  run();
  limits = {{"net", 12e-3}, {"cpu/net", 1e-3}, {"ne", 1e-3}, {"opencl", 1e-3}, {"network", 1e-3}};
  BOOST_CHECK(judge().code() == Code::ok);
  limits.push_back({"opencl/net", 8e-3});
  BOOST_CHECK(judge().code() == Code::regression);
  BOOST_CHECK_EQUAL(comparison.headline(), "net is over its limit: no regressions");
  BOOST_CHECK(holds(as_junit(comparison), "is over its limit of 8.00 ms") &&
              holds(as_junit(comparison), "failures=\"1\""));
}

BOOST_AUTO_TEST_SUITE_END()

}  // namespace hone::internal::reports
