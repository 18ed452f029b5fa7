// Strategies, confirmation and the budget.
#include "tuner/confirm/statistics.hpp"
#include "tuner/search/strategy.hpp"
#include "tuner/tests/simulation.hpp"

namespace hone::internal {

BOOST_FIXTURE_TEST_SUITE(search, Simulation)

BOOST_AUTO_TEST_CASE(each_strategy_proposes_its_configs_once_and_a_seed_repeats_them) {
  DescribedDevice device(setup);
  const Candidates candidates = must(Candidates::of(catalog, gemm(100).problem, device));
  const auto proposals = [&](std::string_view name, std::uint64_t seed, std::size_t most) {
    const auto strategy = make_strategy(name, candidates, {}, seed);
    std::vector<std::string> texts;
    for (std::optional<Config> config; texts.size() < most && (config = strategy->propose());) {
      texts.push_back(must(candidates.check(*config)).text());
      strategy->observe(*config, landscape(*config));
    }
    return texts;
  };
  for (const std::string_view name : kStrategies) {
    const std::vector<std::string> all = proposals(name, 1, 10'000);
    BOOST_CHECK_EQUAL(all.size(), name == "launch" ? 4 : candidates.all().size());
    BOOST_CHECK_EQUAL(std::set(all.begin(), all.end()).size(), all.size());
    BOOST_CHECK(proposals(name, 1, 30) == proposals(name, 1, 30));
  }
  BOOST_CHECK(proposals("random", 1, 30) != proposals("random", 2, 30));
}

BOOST_AUTO_TEST_CASE(guided_finds_the_best_of_another_variant_alone_or_in_batches) {
  for (const std::size_t length : {1, 8}) {
    file = std::to_string(length);
    world.queue_length = length;
    const JobReport report = run()[0];
    BOOST_REQUIRE(report.state == State::tuned);
    BOOST_CHECK_EQUAL(report.trials, 60);
    BOOST_CHECK_EQUAL(report.choice->config, kBest);
    expect_near(report.choice->gain.ratio, 2.4, 2);
    BOOST_CHECK(report.choice->gain.low < report.choice->gain.high);
    expect_near(report.choice->default_seconds, 1.2e-3, 2);
  }
}

BOOST_AUTO_TEST_CASE(guided_starts_from_a_similar_problem_and_samples_the_hopeless_once) {
  run({gemm(120)});
  options.trial_limit = 3;
  BOOST_CHECK_EQUAL(run()[0].choice->config, kBest);
  BOOST_CHECK_EQUAL(trials()[1].samples.size(), 5);
  BOOST_CHECK_EQUAL(trials()[2].samples.size(), 1);
}

BOOST_AUTO_TEST_CASE(noise_alone_seldom_displaces_the_default) {
  world.shape = [](const Config&) { return 1.0; };
  world.noise = 0.05;
  options = {.strategy = "random", .trial_limit = 20};
  std::vector<Job> jobs;
  for (int m = 100; m < 140; ++m) jobs.push_back(gemm(m));
  const auto displaced = std::ranges::count_if(run(jobs), [](const JobReport& report) {
    return report.choice->config != "plain unroll=1 group=16";
  });
  BOOST_CHECK_LE(displaced, 4);
}

BOOST_AUTO_TEST_CASE(a_standing_choice_yields_only_to_a_clear_gain) {
  run();
  world.shape = [](const Config& config) { return config.variant == "tiled" ? 0.5 : 1.0; };
  world.noise = 0.002;
  options.strategy = "random";
  BOOST_CHECK_EQUAL(run()[0].choice->config, kBest);
  world.shape = [](const Config& config) { return config.text() == kBest ? 2.0 : 1.0; };
  options.strategy = "launch";
  BOOST_CHECK_NE(run()[0].choice->config, kBest);
}

BOOST_AUTO_TEST_CASE(a_finished_run_repeats_for_nothing_and_a_larger_one_goes_on) {
  for (const bool has_budget : {false, true}) {
    file = has_budget ? "budget" : "limit";
    options = has_budget ? TuneOptions{.budget = 2} : TuneOptions{.trial_limit = 20};
    const JobReport first = run()[0];
    BOOST_CHECK_EQUAL(first.was_cut_short, has_budget);
    const std::string bytes = bytes_in(path(file));
    const JobReport again = run()[0];
    BOOST_CHECK(again.state == State::kept && again.choice == first.choice);
    BOOST_CHECK(world.prepared.empty() && bytes_in(path(file)) == bytes);

    options = has_budget ? TuneOptions{.budget = 4} : TuneOptions{.trial_limit = 30};
    const JobReport more = run()[0];
    BOOST_CHECK_GE(more.trials, 10);
    BOOST_CHECK_EQUAL(trials().size(), first.trials + more.trials);
  }
}

BOOST_AUTO_TEST_CASE(more_threads_must_save_more_than_a_handover_can_vary) {
  catalog = {{"gemm", Backend::opencl, "plain", "1", {.space = [](const Problem&, const Device&) {
                return Space{}.axis("threads", {1, 2});
              }}}};
  world.shape = [](const Config& config) { return config.number("threads") == 1 ? 0.2 : 0.1; };
  const std::vector<JobReport> reports = run({gemm(1), gemm(4)});  // They would save 1 and 4 us.
  BOOST_CHECK_EQUAL(reports[0].choice->config, "plain threads=1");
  BOOST_CHECK_EQUAL(reports[1].choice->config, "plain threads=2");
}

BOOST_AUTO_TEST_CASE(on_a_cpu_a_win_that_needs_full_caches_is_turned_down) {
  setup.backend = catalog[0].backend = catalog[1].backend = Backend::cpu;
  // With full caches, kBest gains 2.4.
  const auto choice_if_cold_gain_is = [&](double gain) {
    file = fmt::format("{}.db", gain);
    world.cold_shape = [gain](const Config& config) {
      return config.variant == "plain" ? gain : 1;
    };
    return *run()[0].choice;
  };
  BOOST_CHECK_EQUAL(choice_if_cold_gain_is(0.9).config, kBest);
  BOOST_CHECK_EQUAL(choice_if_cold_gain_is(0.6).gain.ratio, 1);
}

BOOST_AUTO_TEST_CASE(the_budget_is_kept_and_goes_by_time_times_count) {
  options = {.budget = 40};
  const std::vector jobs{gemm(100), gemm(101, 8), gemm(300)};
  for (const JobReport& report : run(jobs)) BOOST_CHECK(report.state == State::tuned);
  expect_near(world.clock, 40, 10);
  const auto spent = [&](int job) { return world.spent[jobs[job].problem.key()]; };
  BOOST_CHECK_GT(spent(1), 2 * spent(2));
  BOOST_CHECK_GT(spent(2), 2 * spent(0));
}

BOOST_AUTO_TEST_CASE(time_that_cheap_problems_spare_goes_back_to_the_costly_ones) {
  // The costly problem's trials are slow too, so at first the budget seems to cover little more.
  world.compile_seconds = 0.01;
  options = {.trial_limit = 1000, .budget = 60};
  std::vector jobs{gemm(40'000)};
  for (int m = 100; m < 120; ++m) jobs.push_back(gemm(m));
  for (const JobReport& report : run(jobs)) BOOST_CHECK(report.state == State::tuned);
  BOOST_CHECK(world.clock > 45 && world.clock < 66);
  BOOST_CHECK_GT(world.spent[jobs[0].problem.key()], 0.7 * world.clock);
}

BOOST_AUTO_TEST_CASE(a_budget_too_small_for_all_does_the_costliest_and_the_next_run_the_rest) {
  world.compile_seconds = 1;
  options = {.budget = 20};
  const std::vector jobs{gemm(100), gemm(400), gemm(200), gemm(300)};
  std::vector<JobReport> reports = run(jobs);
  BOOST_CHECK_LE(world.clock, 22);
  BOOST_CHECK(reports[1].state == State::tuned && reports[3].state == State::tuned);
  BOOST_CHECK(reports[0].state == State::left && !reports[0].choice);
  reports = run(jobs);
  BOOST_CHECK(reports[1].state == State::kept && reports[0].state == State::tuned);
}

BOOST_AUTO_TEST_CASE(a_changed_source_or_driver_is_tuned_first_and_other_trials_are_kept) {
  run();
  const auto of_plain = [&] {
    return std::ranges::count(trials(), std::string("plain1"), &Trial::source_hash);
  };
  const std::string key = gemm(100).problem.key();
  const auto before = of_plain();
  catalog[1].source_hash = "tiled2";
  BOOST_CHECK_EQUAL(run({gemm(900), gemm(100)})[1].trials, 60 - before);
  BOOST_CHECK_EQUAL(world.problems[0], key);
  setup.driver = "v2";
  BOOST_CHECK_EQUAL(run({gemm(800), gemm(100)})[1].trials, 60);
  BOOST_CHECK_EQUAL(world.problems[0], key);
}

BOOST_AUTO_TEST_CASE(a_narrow_win_must_be_repeated_after_the_other_searches) {
  for (const bool is_lasting : {true, false}) {
    file = is_lasting ? "lasting.db" : "passing.db";
    world.shape = [&](const Config& config) {
      return config.variant == "plain" ? 1 : (is_lasting || world.problems.size() == 1 ? 0.9 : 1.1);
    };
    const Choice choice = *run({gemm(200), gemm(100)})[0].choice;
    BOOST_CHECK_EQUAL(choice.config.starts_with("tiled"), is_lasting);
    expect_near(choice.gain.ratio, is_lasting ? 1 / 0.9 : 1, 1);
  }
}

BOOST_AUTO_TEST_CASE(every_narrow_win_of_a_long_workload_is_repeated_within_the_budget) {
  std::vector<Job> jobs;
  for (int m = 1; m <= 30; ++m) jobs.push_back(gemm(m * m));
  for (const double budget : {40.0, 60.0, 100.0}) {
    file = std::to_string(budget);
    options = {.trial_limit = 1000, .budget = budget};
    // The win shows on a problem's first visit, which is its search, and on its third, which is
    // that search resumed.
    world = {.shape = [&](const Config& config) {
      const auto visits = std::ranges::count(world.problems, world.problems.back());
      return config.variant == "plain" ? 1 : (visits % 2 == 1 ? 0.9 : 1.1);
    }};
    const auto wrong = std::ranges::count_if(run(jobs), [](const JobReport& report) {
      return !report.choice || report.choice->config.starts_with("tiled");
    });
    BOOST_CHECK_EQUAL(wrong, 0);
    expect_near(world.clock, budget, 10);
  }
}

BOOST_AUTO_TEST_CASE(shards_cover_a_workload_once_whatever_its_order) {
  std::vector<Job> jobs;
  for (int m = 1; m <= 10; ++m) jobs.push_back(gemm(m));
  std::multiset<std::string> keys;
  for (int part = 1; part <= 3; ++part) {
    std::ranges::shuffle(jobs, world.random);
    for (const Job& job : shard_of(jobs, part, 3)) keys.insert(job.problem.key());
  }
  BOOST_CHECK_EQUAL(keys.size(), 10);
  for (const Job& job : jobs) BOOST_CHECK_EQUAL(keys.count(job.problem.key()), 1);
}

BOOST_AUTO_TEST_CASE(an_interval_covers_the_true_gain_despite_outliers) {
  int covered = 0;
  for (int experiment = 0; experiment < 400; ++experiment) {
    std::vector<double> before(18);
    std::vector<double> after(18);
    const auto noise = [&] {
      return std::lognormal_distribution(0.0, 0.03)(world.random) *
             (world.random() % 25 == 0 ? 4 : 1);
    };
    std::ranges::generate(before, [&] { return 1.1 * noise(); });
    std::ranges::generate(after, noise);
    const Gain gain = paired_gain(before, after);
    covered += gain.low <= 1.1 && 1.1 <= gain.high ? 1 : 0;
  }
  BOOST_CHECK(covered >= 368 && covered <= 394);
}

BOOST_AUTO_TEST_SUITE_END()

}  // namespace hone::internal
