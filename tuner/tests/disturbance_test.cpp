// The search among failing configs, on a device whose speed drifts, and short of time.
#include "tuner/tests/simulation.hpp"

namespace hone::internal {

BOOST_FIXTURE_TEST_SUITE(disturbances, Simulation)

BOOST_AUTO_TEST_CASE(a_failure_is_tried_again_only_when_asked) {
  world.outcome = [](const Config& c) {
    return c.text() == kBest ? Outcome::crashed : Outcome::ok;
  };
  BOOST_CHECK_EQUAL(run()[0].failures, 1);
  world.outcome = World{}.outcome;
  options.trial_limit = 80;
  BOOST_CHECK_NE(run()[0].choice->config, kBest);
  BOOST_CHECK_EQUAL(std::ranges::count(world.prepared, std::string(kBest)), 0);
  options.retry_failed = true;
  BOOST_CHECK_EQUAL(run()[0].choice->config, kBest);
  BOOST_CHECK(run()[0].state == State::kept);
}

BOOST_AUTO_TEST_CASE(a_finalist_that_fails_while_being_confirmed_is_not_chosen) {
  int runs = 0;
  world.outcome = [&](const Config& config) {
    return config.text() == kBest && ++runs > 5 ? Outcome::wrong : Outcome::ok;
  };
  const JobReport report = run()[0];
  BOOST_CHECK(report.failures == 1 && report.choice->config != kBest);
  BOOST_CHECK_GT(report.choice->gain.ratio, 2);
}

BOOST_AUTO_TEST_CASE(a_wrong_default_is_replaced_and_reported_and_nothing_is_chosen_if_all_are) {
  world.outcome = [](const Config& c) {
    return c.variant == "plain" ? Outcome::wrong : Outcome::ok;
  };
  JobReport report = run()[0];
  BOOST_CHECK(report.choice->config == kBest && report.choice->default_seconds == 0);
  expect_error(report.error, Code::wrong_output, "its default");

  world.outcome = [](const Config&) { return Outcome::wrong; };
  catalog[1].source_hash = "tiled2";
  report = run()[0];
  BOOST_CHECK(report.state == State::failed && !report.choice);
  expect_error(report.error, Code::wrong_output, "none of the");
  BOOST_CHECK(must(Choices::open(path(file))).rows().empty());
}

BOOST_AUTO_TEST_CASE(a_slow_spell_at_any_moment_is_waited_out_and_changes_no_result) {
  double paused = 0;
  for (int tenths = 0; tenths < 45; tenths += 2) {
    file = std::to_string(tenths);
    world = {.slowdown = [start = tenths / 10.0](double clock) {
      return clock >= start && clock < start + 0.8 ? 2.0 : 1.0;
    }};
    const JobReport report = run()[0];
    BOOST_CHECK_MESSAGE(report.choice->config == kBest, "a spell from " << tenths / 10.0);
    expect_near(report.choice->seconds, 0.5e-3, 3);
    paused += world.paused;
  }
  BOOST_CHECK_GT(paused, 5);
}

BOOST_AUTO_TEST_CASE(trials_of_a_spell_too_long_to_wait_out_are_repeated_once_it_ends) {
  for (int end = 7; end <= 12; ++end) {
    file = std::to_string(end);
    world = {.slowdown = [end](double clock) { return clock > 0.5 && clock < end ? 3.0 : 1.0; }};
    const JobReport report = run()[0];
    BOOST_CHECK_MESSAGE(report.choice->seconds < 0.56e-3, "a spell until " << end);
  }
}

// As NVIDIA's does under GLES: its clock falls four seconds after it was last kept busy.
BOOST_AUTO_TEST_CASE(a_gpu_that_dozes_while_configs_compile_is_woken) {
  options = {.strategy = "random", .trial_limit = 400};
  world.may_doze = true;
  world.slowdown = [last = 0.0, idle_at = 0.0, busy_at = 0.0](double clock) mutable {
    if (clock - std::exchange(last, clock) > 0.015) idle_at = clock;
    if (clock - idle_at > 0.2) busy_at = clock;
    return clock - busy_at > 4 ? 4.0 : 1.0;
  };
  BOOST_CHECK_GT(run()[0].disturbances, 2);
  const auto is_slowed = [](const Trial& trial) {
    return trial.seconds() > 2e-3 * landscape(must(Config::parse(trial.config)));
  };
  BOOST_CHECK_LT(std::ranges::count_if(trials(), is_slowed), 40);
  BOOST_CHECK_EQUAL(world.paused, 0);
}

BOOST_AUTO_TEST_CASE(a_device_that_stays_slow_is_tuned_at_its_new_speed) {
  world.slowdown = [](double clock) { return clock > 0.5 ? 1.5 : 1.0; };
  const JobReport report = run()[0];
  BOOST_CHECK_GT(report.disturbances, 0);
  expect_near(report.choice->gain.ratio, 2.4, 3);
}

BOOST_AUTO_TEST_CASE(a_restless_device_leaves_time_to_confirm_a_modest_gain) {
  options = {.strategy = "random", .trial_limit = 1000, .budget = 15};
  int confirmed = 0;
  for (unsigned seed = 0; seed < 20; ++seed) {
    file = std::to_string(seed);
    world = {.shape = [](const Config& config) { return config.variant == "plain" ? 1.1 : 1.0; },
             .slowdown = [seed](double clock) { return std::sin(clock + seed) > 0 ? 1.5 : 1.0; },
             .noise = 0.1,
             .random = std::mt19937(seed)};
    confirmed += run()[0].choice->config.starts_with("tiled") ? 1 : 0;
    BOOST_CHECK_LE(world.clock, 16.5);
  }
  BOOST_CHECK_GE(confirmed, 19);
}

BOOST_AUTO_TEST_CASE(a_problem_whose_speed_never_settled_is_confirmed_later_in_the_run) {
  for (const double budget : {kForever, 60.0}) {
    file = std::to_string(budget);
    int warnings = 0;
    options = {
        .trial_limit = 60, .budget = budget, .warn = [&](const std::string&) { ++warnings; }};
    // While the first problem is being tuned, no two blocks of samples run at one pace.
    world = {.slowdown = [this, samples = 0](double) mutable {
      return world.problems.size() == 1 ? std::pow(0.9, ++samples) : 1.0;
    }};
    const std::vector<JobReport> reports = run({gemm(100), gemm(50)});
    BOOST_CHECK_EQUAL(warnings, 1);
    BOOST_REQUIRE(reports[0].state == State::tuned && reports[1].state == State::tuned);
    expect_near(reports[0].choice->default_seconds, 1.2e-3, 3);
  }
}

// As for a layer whose tensors only just fit the last cache.
BOOST_AUTO_TEST_CASE(lucky_samples_of_the_default_dont_void_a_confirmation) {
  int warnings = 0;
  options = {.trial_limit = 60, .budget = 8, .warn = [&](const std::string&) { ++warnings; }};
  for (unsigned seed = 0; seed < 20; ++seed) {
    file = std::to_string(seed);
    world = {.shape =
                 [this](const Config& config) {
                   const bool is_lucky = config.variant == "plain" && world.random() % 8 == 0;
                   return landscape(config) * (is_lucky ? 0.5 : 1);
                 },
             .noise = 0.1,
             .random = std::mt19937(seed)};
    BOOST_CHECK(run()[0].state == State::tuned);
  }
  BOOST_CHECK_EQUAL(warnings, 0);
}

BOOST_AUTO_TEST_CASE(a_fault_of_the_machine_is_not_stored_and_the_next_run_makes_up_for_it) {
  for (const char* victim : {kBest, "plain unroll=1 group=16"}) {
    file = victim;
    world = {
        .outcome =
            [&](const Config& c) { return c.text() == victim ? Outcome::failed : Outcome::ok; },
        .error = "could not allocate 4096 bytes of host memory"};
    const JobReport first = run()[0];
    BOOST_CHECK_EQUAL(first.failures, 1);
    BOOST_CHECK(first.choice.has_value() == (victim == std::string(kBest)));
    BOOST_CHECK_EQUAL(std::ranges::count(trials(), Outcome::failed, &Trial::outcome), 0);
    world.outcome = World{}.outcome;
    const Choice choice = *run()[0].choice;
    BOOST_CHECK_EQUAL(choice.config, kBest);
    expect_near(choice.gain.ratio, 2.4, 2);
    BOOST_CHECK(run()[0].state == State::kept);
  }
}

BOOST_AUTO_TEST_CASE(a_problem_on_which_nothing_worked_is_tried_afresh) {
  world.outcome = [](const Config&) { return Outcome::crashed; };
  BOOST_CHECK(run()[0].state == State::failed);
  world.outcome = World{}.outcome;
  const JobReport report = run()[0];
  BOOST_REQUIRE(report.state == State::tuned);
  expect_near(report.choice->default_seconds, 1.2e-3, 2);
}

BOOST_AUTO_TEST_CASE(short_runs_on_a_busy_machine_store_a_choice_and_then_a_good_one) {
  setup.backend = catalog[0].backend = catalog[1].backend = Backend::cpu;
  options = {.trial_limit = 1000, .budget = 2};
  for (unsigned seed = 0; seed < 10; ++seed) {
    file = std::to_string(seed);
    world = {.slowdown = [this](double) { return world.random() % 2 == 0 ? 1.0 : 1.4; },
             .compile_seconds = 0.005,
             .latency = [this] { return static_cast<double>(world.random() % 20) * 1e-3; },
             .cold_seconds = 0.05,
             .random = std::mt19937(seed)};
    BOOST_CHECK_MESSAGE(run()[0].choice.has_value(), "seed " << seed);
    run();
    BOOST_CHECK_MESSAGE(run()[0].choice.value_or(Choice{}).gain.ratio > 1.5, "seed " << seed);
    BOOST_CHECK_LE(world.clock, 3 * 2.2);
  }
}

BOOST_AUTO_TEST_CASE(short_runs_on_a_device_that_never_settles_store_a_choice) {
  options = {.trial_limit = 20, .budget = 10};
  for (int repeat = 0; repeat < 2; ++repeat) {
    world.slowdown = [samples = 0](double) mutable { return std::pow(0.9, ++samples); };
    run();
  }
  BOOST_CHECK_EQUAL(must(Choices::open(path(file))).rows().size(), 1);
}

BOOST_AUTO_TEST_CASE(a_problem_too_slow_for_the_budget_holds_up_no_other) {
  options = {.trial_limit = 10, .budget = 3};
  const std::vector jobs{gemm(100), gemm(200'000), gemm(100'000)};
  BOOST_CHECK(run(jobs)[0].state == State::left);
  BOOST_CHECK(run(jobs)[0].state == State::tuned);
}

BOOST_AUTO_TEST_CASE(a_very_long_workload_is_tuned_without_being_examined_whole) {
  catalog[0].algorithm.space = [this, space = catalog[0].algorithm.space](auto&... arguments) {
    world.clock += 0.01;
    return space(arguments...);
  };
  std::vector<Job> jobs;
  for (int m = 1; m <= 2000; ++m) jobs.push_back(gemm(m));
  options = {.budget = 10};
  Index done = 0;
  for (int repeat = 0; repeat < 5; ++repeat) {
    world.clock = 0;
    const std::vector<JobReport> reports = run(jobs);
    BOOST_CHECK_LE(world.clock, 11);
    BOOST_CHECK_EQUAL(std::ranges::count(reports, State::kept, &JobReport::state), done);
    const Index tuned = std::ranges::count(reports, State::tuned, &JobReport::state);
    BOOST_CHECK_GE(tuned, 5);
    done += tuned;
  }
}

BOOST_AUTO_TEST_SUITE_END()

}  // namespace hone::internal
