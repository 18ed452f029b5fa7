// The search on a simulated device and clock, so that nothing here depends on real time.
#include <algorithm>
#include <cmath>
#include <map>
#include <random>

#include "kernels/core/syntax.hpp"
#include "results/tests/scratch.hpp"
#include "tuner/confirm/statistics.hpp"
#include "tuner/schedule/tuner.hpp"
#include "tuner/search/described_device.hpp"
#include "tuner/search/strategy.hpp"
#include "tuner/worker/timing.hpp"

namespace hone::internal {
namespace {

using State = JobReport::State;

constexpr const char* kBest = "tiled rows=8 columns=32 depth=4 group=64";

Catalog two_variants() {
  const auto plain = [](const Problem&, const Device&) {
    return Space{}.axis("unroll", {1, 2, 4}).launch_axis("group", {16, 32, 64, 128});
  };
  const auto tiled = [](const Problem&, const Device&) {
    return Space{}
        .axis("rows", {1, 2, 4, 8, 16, 32}, 4)
        .axis("columns", {4, 8, 16, 32, 64}, 8)
        .axis("depth", {1, 2, 4, 8, 16, 32})
        .launch_axis("group", {16, 32, 64, 128})
        .require("too large",
                 [](const Config& c) { return c.number("rows") * c.number("columns") <= 512; });
  };
  return {{"gemm", Backend::opencl, "plain", "plain1", {.space = plain}},
          {"gemm", Backend::opencl, "tiled", "tiled1", {.space = tiled}}};
}

// The default takes 1.2, and kBest 0.5.
double landscape(const Config& config) {
  const auto off = [&](const char* name, double best) {
    return std::abs(std::log2(static_cast<double>(config.number(name)) / best));
  };
  if (config.variant == "plain") return 1 + 0.1 * off("group", 64) + 0.1 * off("unroll", 1);
  return 0.5 * (1 + 0.3 * off("rows", 8)) * (1 + 0.2 * off("columns", 32)) *
         (1 + 0.1 * off("depth", 4)) * (1 + 0.1 * off("group", 64));
}

void expect_near(double value, double expected, double percent) {
  BOOST_CHECK_MESSAGE(std::abs(value / expected - 1) <= percent / 100,
                      value << " should be within " << percent << "% of " << expected);
}

struct World {
  std::function<double(const Config&)> shape = landscape;
  std::function<double(const Config&)> cold_shape = landscape;
  std::function<double(double clock)> slowdown = [](double) { return 1.0; };
  std::function<Outcome(const Config&)> outcome = [](const Config&) { return Outcome::ok; };
  double noise = 0.01;
  double compile_seconds = 0.05;
  std::size_t queue_length = 1;

  double clock = 0;
  double paused = 0;
  std::mt19937 random{7};
  std::vector<std::string> problems;    // In the order in which they were begun.
  std::map<std::string, double> spent;  // On each problem.
  std::vector<std::string> prepared;
};

class SimulatedTester final : public Tester {
 public:
  explicit SimulatedTester(World& world) : world_(&world) {}

  double now() override { return world_->clock; }
  void pause(double seconds) override {
    world_->clock += seconds;
    world_->paused += seconds;
  }
  std::size_t queue_length() const override { return world_->queue_length; }

  void select(const Problem& problem) override {
    world_->problems.push_back(problem.key());
    scale_ = problem.flops() / 2e9;
    held_.clear();
  }

  Result<Trial> measure(const Config& config, const Sampling& sampling) override {
    const auto spend = [&](double seconds) {
      world_->clock += seconds;
      world_->spent[world_->problems.back()] += seconds;
    };
    if (is_out_of_time()) return failure("out of time");
    Trial trial{.config = config.text(), .outcome = world_->outcome(config)};
    if (!held_.contains(trial.config)) {
      world_->prepared.push_back(trial.config);
      spend(world_->compile_seconds);
    }
    if (sampling.hold) held_.insert(trial.config);
    while (trial.outcome == Outcome::ok && std::ssize(trial.samples) < sampling.samples) {
      trial.samples.push_back(
          scale_ *
          (sampling.is_cold ? world_->cold_shape : world_->shape)(config)*world_->slowdown(now()) *
          std::lognormal_distribution(0.0, world_->noise)(world_->random));
      spend(std::max(trial.samples.back(), Stopwatch::kBatchSeconds));
      if (trial.seconds() > sampling.cutoff) break;
    }
    return trial;
  }

 private:
  World* world_;
  double scale_ = 0;
  std::set<std::string> held_;
};

// The default of `gemm(100)` takes 1.2 ms.
Job gemm(int m, Index count = 1) {
  return {must(parse_problem(fmt::format("gemm m={} n=100 k=100", m))), count};
}

struct Simulation : Scratch {
  std::vector<JobReport> run(const std::vector<Job>& jobs = {gemm(100)}) {
    world.problems.clear();
    world.prepared.clear();
    DescribedDevice device(setup);
    Store store = must(Store::open(path(file), Store::Access::create));
    std::vector<DeviceUnderTest> tested_devices;
    tested_devices.push_back({&device, std::make_unique<SimulatedTester>(world)});
    return must(tune(catalog, store, std::move(tested_devices), jobs, options))[0];
  }

  std::vector<Trial> trials() const {
    return must(
        must(Store::open(path(file), Store::Access::read)).trials(setup, gemm(100).problem.key()));
  }

  Setup setup{Backend::opencl, "Simulated", "", "v1"};
  Catalog catalog = two_variants();
  World world;
  TuneOptions options{.trial_limit = 60};
  std::string file = "a.db";
};

}  // namespace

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
