#include "reports/comparison.hpp"

#include <algorithm>
#include <cmath>
#include <random>

#include "reports/estimates.hpp"
#include "reports/formats.hpp"
#include "reports/heat_maps.hpp"
#include "reports/networks.hpp"
#include "reports/retention.hpp"
#include "results/tests/scratch.hpp"

namespace hone::internal::reports {
namespace {

// One unit with ten benchmarks of a millisecond. The tests alter the first.
struct Nights : Scratch {
  Nights() {
    for (int i = 0; i < 10; ++i)
      layers.push_back({gpu,
                        fmt::format("gemm m={} n=1 k=1", i + 1),
                        Purpose::tuned,
                        {"tiled x=1", "a"},
                        {},
                        1e-3});
  }

  void run(int nights = 1) {
    for (int i = 0; i < nights; ++i) {
      std::vector<Measurement> measured = layers;
      for (const Purpose purpose : {Purpose::compute, Purpose::cache, Purpose::memory})
        measured.push_back({gpu, "flatten input=1x1", purpose, {}, {}, 1e-3});
      if (!steps.empty())
        measured.push_back({gpu, "flatten input=1x1", Purpose::handover, {}, {}, handover});
      for (Measurement& each : measured) {
        each.setup = gpu;
        each.seconds *= machine * std::lognormal_distribution(0.0, noise)(random);
      }
      if (!steps.empty()) measured.push_back(network());
      tonight.started_at += Timestamp{86400} * 1'000'000;
      ++count;
      tonight.label = label.empty() ? fmt::format("n{}", count) : label;
      require_ok(store.record(tonight, std::span(measured).first(
                                           tonight.state == RunState::dead ? 0 : measured.size())));
    }
  }

  const Comparison& judge() {
    history.emplace(must(store.history()));
    comparison = must(compare(*history, options));
    require_ok(describe_networks(store, limits, comparison));
    return comparison;
  }

  // Ten steps of a millisecond.
  void add_network() {
    for (int i = 0; i < 10; ++i)
      steps.push_back({fmt::format("gemm m=1 n={} k=1", i + 2),
                       1,
                       "tiled x=1",
                       "a",
                       {fmt::format("node{}", i)}});
    step_seconds.assign(10, 1e-3);
  }

  Measurement network() {
    Measurement whole{gpu, "network/net", Purpose::tuned, subject_of(structure, steps)};
    NetworkRecord& record = whole.network.emplace(
        NetworkRecord{.steps = std::make_shared<std::vector<MeasuredStep>>(steps)});
    for (std::size_t i = 0; i < steps.size(); ++i) {
      record.step_seconds.push_back(step_seconds[i] *
                                    std::lognormal_distribution(0.0, 0.02)(random));
      whole.seconds += record.step_seconds[i] * static_cast<double>(steps[i].count);
    }
    record.median_seconds = whole.seconds;
    return whole;
  }

  const Finding& net() {
    return *std::ranges::find(judge().findings, "network/net", &Finding::problem);
  }

  const Finding& first() {
    judge();
    const auto found =
        std::ranges::find(comparison.findings, "gemm m=1 n=1 k=1", &Finding::problem);
    BOOST_REQUIRE(found != comparison.findings.end());
    return *found;
  }

  void expect(Verdict verdict, Cause cause, Code code) {
    const Finding& finding = first();
    BOOST_CHECK_EQUAL(to_string(finding.verdict), to_string(verdict));
    BOOST_CHECK_EQUAL(to_string(finding.cause), to_string(cause));
    BOOST_CHECK_EQUAL(static_cast<int>(comparison.code()), static_cast<int>(code));
  }

  void accept() {
    const Finding& finding = first();
    require_ok(store.accept(std::vector{std::pair(finding.series, finding.point)}));
  }

  Store store = must(Store::open(path("a.db"), Store::Access::create));
  Setup gpu{Backend::opencl, "GPU", "", "r1"};
  Run tonight{.unit = "phone", .state = RunState::finished};
  std::string label;
  std::vector<Measurement> layers;
  std::vector<MeasuredStep> steps;
  std::vector<double> step_seconds;
  std::string structure = "one";
  double handover = 1e-5;
  std::vector<TimeLimit> limits;
  double noise = 0.01;
  double machine = 1;
  int count = 0;
  std::mt19937 random{1};

  CompareOptions options;
  std::optional<History> history;
  Comparison comparison;
};

bool holds(const std::string& text, const std::string& words) {
  return text.find(words) != std::string::npos;
}

}  // namespace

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

BOOST_AUTO_TEST_CASE(change_points_find_steps_and_not_single_bad_nights) {
  std::vector<double> levels(60);
  for (int i = 0; i < 60; ++i)
    levels[i] = std::normal_distribution(i >= 20 && i < 45 ? 0.2 : 0.0, 0.01)(random);
  levels[7] = levels[59] = 1;
  BOOST_CHECK((change_points(levels) == std::vector<std::size_t>{20, 45}));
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

BOOST_AUTO_TEST_CASE(however_much_changed_the_table_fits_a_screen_and_starts_with_the_headline) {
  for (int i = 10; i < 100; ++i)
    layers.emplace_back(layers[0]).problem = fmt::format("gemm m={} n=1 k=1", i + 1);
  add_network();
  run(3);
  for (Measurement& layer : layers) layer.seconds *= 2;
  step_seconds.assign(10, 2e-3);
  run();
  const std::string text = as_table(judge());
  BOOST_CHECK(text.starts_with(comparison.headline()) && std::ranges::count(text, '\n') < 36);
  BOOST_CHECK_GT(std::ranges::count(as_table(comparison, true), '\n'), 100);
}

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

BOOST_AUTO_TEST_CASE(samples_past_those_planned_can_only_lower_a_time) {
  std::vector<double> samples(30, 2.0);
  samples.resize(300, 3.0);
  BOOST_CHECK_EQUAL(summarise(samples, 30).seconds, 2);
  samples.resize(303, 1.0);
  BOOST_CHECK_EQUAL(summarise(samples, 30).seconds, 1);
}

BOOST_AUTO_TEST_CASE(names_stay_text_in_every_format) {
  tonight.unit = "<b>|\"a\"&\n\xff";
  run(5);
  layers[0].seconds = 2e-3;
  run();
  judge();
  BOOST_CHECK(holds(as_markdown(comparison), "| \\<b\\>\\|\"a\"\\& \uFFFD |"));
  BOOST_CHECK(holds(as_junit(comparison),
                    "name=\"&lt;b&gt;|&quot;a&quot;&amp; \uFFFD\" tests=\"11\" failures=\"1\""));
  BOOST_CHECK(holds(as_json(comparison).text(), "\"<b>|\\\"a\\\"&\\n\uFFFD\""));
  BOOST_CHECK(
      holds(as_table(comparison),
            "hone bench 'gemm m=1 n=1 k=1' --layout nchw --backend opencl --config 'tiled x=1'"));
}

BOOST_AUTO_TEST_CASE(a_heat_map_has_the_best_trial_at_each_work_group_size) {
  const std::vector<BestTrial> trials{{"t tile=1 group_x=2 group_y=4", 3e-6},
                                      {"t tile=2 group_x=2 group_y=4", 2e-6},
                                      {"t tile=4 group_x=8 group_y=1", 0}};
  BOOST_CHECK(holds(heat_maps(trials, 1).text(),
                    R"("x": 1, "y": 2, "tried": 3, "cells": [[2,"2 2 4"],[null,"4 8 1"]])"));
}

BOOST_AUTO_TEST_SUITE_END()

}  // namespace hone::internal::reports
