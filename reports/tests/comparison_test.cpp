// The verdict on each benchmark, and its cause.
#include "reports/tests/nights.hpp"

namespace hone::internal::reports {

BOOST_FIXTURE_TEST_SUITE(verdicts, Nights)

BOOST_AUTO_TEST_CASE(a_regression_stays_open_until_it_is_fixed) {
  run();
  expect(Verdict::added, Cause::none, Code::ok);
  run(9);
  expect(Verdict::same, Cause::none, Code::ok);
  layers[0].seconds = 1.2e-3;
  layers[0].subject.source_hash = "b";
  for (const int nights : {1, 40}) {
    run(nights);
    expect(Verdict::slower, Cause::source, Code::regression);
    const Finding& finding = first();
    BOOST_CHECK(finding.since == "n11" && finding.ratio.low < 1.2 && finding.ratio.high > 1.2);
  }
  layers[0].seconds = 1e-3;
  run();
  expect(Verdict::same, Cause::none, Code::ok);
}

BOOST_AUTO_TEST_CASE(an_accepted_regression_is_the_new_baseline_even_when_one_is_pinned) {
  run(10);
  layers[0].seconds = 1.3e-3;
  run(2);
  accept();
  for (const char* pinned : {"", "n3"}) {
    options.old_label = pinned;
    expect(Verdict::slower, Cause::unknown, Code::ok);
  }
  run(12);
  for (const char* pinned : {"n3", ""}) {
    options.old_label = pinned;
    expect(Verdict::same, Cause::none, Code::ok);
  }
  layers[0].seconds = 1.6e-3;
  run();
  expect(Verdict::slower, Cause::unknown, Code::regression);
}

BOOST_AUTO_TEST_CASE(losing_a_recent_gain_is_a_regression) {
  run(10);
  layers[0].seconds = 0.7e-3;
  layers[0].subject.config = "tiled x=2";
  run(2);
  expect(Verdict::faster, Cause::choice, Code::ok);
  layers[0].seconds = 1e-3;
  layers[0].subject.config = "tiled x=1";
  run();
  expect(Verdict::slower, Cause::choice, Code::regression);
  BOOST_CHECK(holds(first().detail, "from tiled x=2 to tiled x=1"));
}

BOOST_AUTO_TEST_CASE(a_new_driver_continues_the_history_and_is_named) {
  run(10);
  gpu.driver = "r2";
  layers[0].seconds = 1.3e-3;
  run();
  expect(Verdict::slower, Cause::driver, Code::regression);
  BOOST_CHECK_EQUAL(comparison.headline(), "1 regression");
}

BOOST_AUTO_TEST_CASE(a_slower_machine_is_no_regression_and_hides_none) {
  run(10);
  machine = 1.3;
  run();
  expect(Verdict::inconclusive, Cause::machine, Code::ok);
  BOOST_CHECK_EQUAL(comparison.headline(), "No regressions, most benchmarks inconclusive");
  layers[0].seconds = 2e-3;
  run();
  expect(Verdict::slower, Cause::unknown, Code::regression);
}

BOOST_AUTO_TEST_CASE(a_throttled_night_decides_nothing) {
  run(10);
  layers[0].seconds = 2e-3;
  layers[0].is_throttled = true;
  run();
  expect(Verdict::inconclusive, Cause::machine, Code::ok);
}

BOOST_AUTO_TEST_CASE(crowded_nights_stay_out_of_the_baseline_until_they_are_usual) {
  run(10);
  for (const int nights : {8, 25}) {
    tonight.waiting = 0.4;
    layers[0].seconds = 2e-3;
    run(nights);
    if (nights == 25) break;
    expect(Verdict::inconclusive, Cause::machine, Code::ok);
    tonight.waiting = 0;
    layers[0].seconds = 1e-3;
    run();
    expect(Verdict::same, Cause::none, Code::ok);
  }
  expect(Verdict::same, Cause::none, Code::ok);
  layers[0].seconds = 8e-3;
  run();
  expect(Verdict::slower, Cause::unknown, Code::regression);
}

BOOST_AUTO_TEST_CASE(a_machine_that_stays_crowded_has_its_noise_learnt_afresh) {
  run(30);
  tonight.waiting = 0.4;
  noise = 0.2;
  int alarms = 0;
  for (int night = 0; night < 20; ++night) {
    run();
    alarms += judge().code() == Code::regression ? 1 : 0;
  }
  BOOST_CHECK_LE(alarms, 1);
}

BOOST_AUTO_TEST_CASE(a_change_that_fell_on_a_lucky_night_is_still_named) {
  run(10);
  layers[0].subject.source_hash = "b";
  run();
  layers[0].seconds = 1.3e-3;
  run();
  expect(Verdict::slower, Cause::source, Code::regression);
}

BOOST_AUTO_TEST_CASE(a_change_under_the_least_effect_is_the_same_however_clear) {
  noise = 0.0001;
  run(30);
  layers[0].seconds = 1.04e-3;
  run();
  expect(Verdict::same, Cause::none, Code::ok);
  options.min_effect = 0.03;
  expect(Verdict::slower, Cause::unknown, Code::regression);
}

BOOST_AUTO_TEST_CASE(a_noisy_unit_needs_a_larger_change_and_seldom_cries_wolf) {
  noise = 0.08;
  run(10);
  int alarms = 0;
  for (int night = 0; night < 60; ++night) {
    run();
    alarms += judge().code() == Code::regression ? 1 : 0;
  }
  BOOST_CHECK_LE(alarms, 2);
  BOOST_CHECK_GT(first().detectable, 0.2);
  noise = 0;
  layers[0].seconds = 1.15e-3;
  run();
  expect(Verdict::inconclusive, Cause::none, Code::ok);
}

BOOST_AUTO_TEST_CASE(a_suspect_is_corrected_only_for_the_other_suspects) {
  noise = 0.05;
  run(30);
  std::vector<double> detectable;
  for (const int suspects : {0, 10, 1}) {
    for (int i = 0; i < suspects; ++i) layers[i].subject.source_hash += "+";
    run();
    detectable.push_back(first().detectable);
    run(3);
  }
  BOOST_CHECK(detectable[0] > 1.1 * detectable[1] && detectable[1] > 1.1 * detectable[2]);
}

BOOST_AUTO_TEST_CASE(fast_accidents_do_not_hide_a_slowdown) {
  for (int night = 0; night < 30; ++night) {
    layers[0].seconds = night % 4 == 3 ? 0.85e-3 : 1e-3;
    run();
  }
  layers[0].seconds = 1.12e-3;
  run();
  expect(Verdict::slower, Cause::unknown, Code::regression);
}

BOOST_AUTO_TEST_CASE(an_unexplained_rise_no_larger_than_the_devices_accidents_must_come_twice) {
  for (int i = 10; i < 100; ++i)
    layers.emplace_back(layers[0]).problem = fmt::format("gemm m={} n=1 k=1", i + 1);
  for (int night = 0; night < 30; ++night) {
    layers[1].seconds = night % 3 == 2 ? 1.15e-3 : 1e-3;
    run();
  }
  layers[1].seconds = 1e-3;
  layers[0].seconds = 1.09e-3;
  run();
  expect(Verdict::inconclusive, Cause::none, Code::ok);
  run();
  expect(Verdict::slower, Cause::unknown, Code::regression);
}

BOOST_AUTO_TEST_CASE(slow_drift_is_caught_unless_the_machine_drifted) {
  run(10);
  for (int night = 0; night < 60; ++night) {
    machine *= 1.003;
    run();
  }
  BOOST_CHECK(judge().code() == Code::ok);
  for (int night = 0; night < 60; ++night) {
    layers[0].seconds *= 1.003;
    run();
  }
  expect(Verdict::slower, Cause::drift, Code::regression);
  accept();
  run();
  expect(Verdict::same, Cause::none, Code::ok);
}

BOOST_AUTO_TEST_CASE(two_labels_are_compared_as_they_are) {
  run();
  layers[0].seconds = 2e-3;
  run();
  layers[0].seconds = 1e-3;
  run();
  options = {.old_label = "n1", .new_label = "n2"};
  expect(Verdict::slower, Cause::unknown, Code::regression);
  options = {.old_label = "n2", .new_label = "n1"};
  expect(Verdict::faster, Cause::unknown, Code::ok);
  options.new_label = "n9";
  BOOST_CHECK(holds(compare(*history, options).status().message(), "no run has the label 'n9'"));
}

BOOST_AUTO_TEST_CASE(vanished_failed_and_wrong_benchmarks_are_reported) {
  run(3);
  layers[0].subject.outcome = Outcome::crashed;
  run();
  expect(Verdict::failed, Cause::none, Code::failure);
  layers[0].subject.outcome = Outcome::wrong;
  run();
  expect(Verdict::wrong, Cause::none, Code::wrong_output);
  layers.erase(layers.begin());
  run();
  expect(Verdict::vanished, Cause::none, Code::ok);
  run();
  BOOST_CHECK_EQUAL(judge().findings.size(), 9);
}

BOOST_AUTO_TEST_CASE(commands_that_share_a_label_are_one_night) {
  const std::vector<Measurement> all = layers;
  for (const char* night : {"a", "b"}) {
    label = night;
    for (const int half : {0, 5}) {
      layers.assign(all.begin() + half, all.begin() + half + 5);
      run();
    }
  }
  BOOST_CHECK_EQUAL(judge().findings.size(), 10);
  BOOST_CHECK_EQUAL(std::ranges::count(comparison.findings, Verdict::same, &Finding::verdict), 10);
}

BOOST_AUTO_TEST_CASE(a_dead_unit_keeps_its_open_regressions) {
  run(5);
  tonight.state = RunState::dead;
  run();
  BOOST_CHECK(judge().code() == Code::unavailable && comparison.findings.empty());
  tonight.state = RunState::finished;
  layers[0].seconds = 2e-3;
  run();
  tonight.state = RunState::dead;
  run();
  expect(Verdict::slower, Cause::unknown, Code::regression);
  BOOST_CHECK_EQUAL(comparison.headline(), "1 regression, 1 device dead");
  tonight = {.unit = "other", .started_at = tonight.started_at, .state = RunState::finished};
  run(3);
  BOOST_CHECK_EQUAL(judge().headline(), "1 regression, 1 device silent");
}

BOOST_AUTO_TEST_CASE(modes_and_units_have_histories_of_their_own) {
  run(5);
  machine = 2;
  tonight.mode = "--cold";
  run();
  tonight.mode.clear();
  tonight.unit = "other";
  run();
  BOOST_CHECK_EQUAL(std::ranges::count(judge().findings, Verdict::added, &Finding::verdict), 20);
}

BOOST_AUTO_TEST_SUITE_END()

}  // namespace hone::internal::reports
