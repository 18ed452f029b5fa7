#include "kernels/graph/half_math.hpp"
#include "kernels/graph/least_work.hpp"
#include "tuner/tests/plan_simulation.hpp"
#include "tuner/worker/step_timing.hpp"

namespace hone::internal {
namespace {

// The default takes 1.4, and unroll=4 takes 1.
double best_at_four(const Problem& /*problem*/, const Config& config, const Config& /*before*/) {
  return (1 + 0.2 * std::abs(std::log2(config.number("unroll") / 4.0))) *
         (config.number("threads") == 1 ? 1.5 : 1);
}

bool is_first_conv(const Problem& problem) { return problem.key() == kFirstConv; }

}  // namespace

BOOST_FIXTURE_TEST_SUITE(plans, PlanSimulation)

BOOST_AUTO_TEST_CASE(every_step_gets_its_best_config_and_a_second_run_does_nothing) {
  world.time = best_at_four;
  const JobReport report = run();
  BOOST_REQUIRE(report.state == JobReport::State::tuned);
  BOOST_CHECK_CLOSE(report.choice->gain.ratio, 1.4, 2);
  BOOST_CHECK_CLOSE(report.choice->seconds, 5e-3, 2);
  BOOST_CHECK_LT(world.races, report.trials);  // Steps are tried side by side.
  const ChosenPlan plan = chosen();
  BOOST_CHECK(plan.source == ChoiceSource::exact);
  BOOST_CHECK_EQUAL(plan.steps.size(), 5);
  for (const auto& [layer, selection] : plan.steps) {
    BOOST_CHECK_EQUAL(selection.config.text(), "plain unroll=4 threads=2");
  }
  const std::string before = bytes_in(path("a.db"));
  BOOST_CHECK(run().state == JobReport::State::kept);
  BOOST_CHECK(world.races == 0 && bytes_in(path("a.db")) == before);
}

BOOST_AUTO_TEST_CASE(a_fusion_that_loses_in_place_is_split) {
  world.time = [](const Problem& problem, const auto&...) {
    return problem.activation().has_residual() ? 3.0 : 1.0;
  };
  run();
  const ChosenPlan plan = chosen();
  BOOST_REQUIRE_EQUAL(plan.plan.fusions.size(), 1);
  BOOST_CHECK(!plan.plan.fusions.begin()->second && plan.steps.size() == 6);
}

BOOST_AUTO_TEST_CASE(a_layout_wins_by_the_conversions_that_it_saves) {
  world.nchw_factor = 1.2;
  run();
  BOOST_CHECK_EQUAL(chosen().plan.in_nchw.size(), 3);
  BOOST_CHECK_EQUAL(chosen().steps.size(), 3);
}

BOOST_AUTO_TEST_CASE(a_choice_that_won_alone_and_loses_in_place_is_overridden) {
  store_choice(kFirstConv, "plain unroll=16 threads=2");
  BOOST_CHECK_EQUAL(config_of(kFirstConv), "plain unroll=16 threads=2");
  world.time = [](const Problem&, const Config& config, const Config&) {
    return config.text() == "plain unroll=1 threads=2" ? 1.0 : 1.3;
  };
  run();
  BOOST_CHECK_EQUAL(config_of(kFirstConv), "plain unroll=1 threads=2");
}

BOOST_AUTO_TEST_CASE(a_config_that_passes_its_cost_to_the_next_step_is_refused) {
  world.time = [](const Problem& problem, const Config& config, const Config& before) {
    const double own = is_first_conv(problem) && config.number("threads") == 1
                           ? 0.8
                           : best_at_four(problem, config, before);
    return own + (before.number("threads") == 1 ? 2 : 0);
  };
  run();
  BOOST_CHECK_EQUAL(config_of(kFirstConv), "plain unroll=4 threads=2");
}

BOOST_AUTO_TEST_CASE(a_crash_or_a_wrong_step_costs_only_its_own_change) {
  world.time = [](const Problem& problem, const Config& config, const Config& before) {
    return is_first_conv(problem) && config.number("unroll") >= 8
               ? 0.1
               : best_at_four(problem, config, before);
  };
  const auto fails = [](Index unroll, Outcome outcome) {
    return [=](const Problem& problem, const Config& config) {
      return is_first_conv(problem) && config.number("unroll") == unroll ? outcome : Outcome::ok;
    };
  };
  world.in_network = fails(8, Outcome::crashed);
  world.alone = fails(16, Outcome::wrong);
  BOOST_CHECK_EQUAL(run().failures, 4);  // Each on one thread and on two.
  for (const auto& [layer, selection] : chosen().steps) {
    BOOST_CHECK_EQUAL(selection.config.text(), "plain unroll=4 threads=2");
  }
  options.retry_failed = true;
  world.in_network = world.alone = fails(0, Outcome::ok);
  run();
  BOOST_CHECK_CLOSE(chosen().choice->seconds, 4.1e-3, 2);
}

BOOST_AUTO_TEST_CASE(noise_alone_never_displaces_the_default) {
  world.noise = 0.1;
  world.time = [](const Problem&, const Config& config, const Config&) {
    return config.text() == "plain unroll=1 threads=2" ? 1.0 : 1.02;
  };
  BOOST_CHECK_EQUAL(run().choice->config, "plan default");
}

BOOST_AUTO_TEST_CASE(short_runs_keep_their_budgets_and_resume_without_repeating_a_trial) {
  world.time = best_at_four;
  int runs = 0;
  options.budget = 1.5;
  for (bool is_cut_short = true; is_cut_short && runs < 30; ++runs, options.budget += 0.01) {
    const double start = world.clock;
    is_cut_short = run().was_cut_short;
    BOOST_CHECK_LE(world.clock - start, 1.05 * options.budget);
    BOOST_CHECK(chosen().source == ChoiceSource::exact);
  }
  BOOST_CHECK(runs > 1 && runs < 30);
  BOOST_CHECK_CLOSE(chosen().choice->gain.ratio, 1.4, 2);
  std::set<std::string> tried;
  for (const Trial& trial :
       must(must(Store::open(path("a.db"), Store::Access::read)).trials(setup, plan_key(graph)))) {
    BOOST_CHECK(trial.strategy == "leader" || tried.insert(trial.config).second);
  }
}

BOOST_AUTO_TEST_CASE(a_plan_outlasts_retraining_and_goes_stale_with_its_driver_or_sources) {
  world.time = best_at_four;
  run();
  graph = residual_block(2);
  BOOST_CHECK(chosen().source == ChoiceSource::exact);
  setup.driver = "v2";
  BOOST_CHECK(chosen().source == ChoiceSource::stale);
  setup = {Backend::opencl, "Another", "", "v1"};
  BOOST_CHECK(chosen().source == ChoiceSource::fallback);
  setup.name = "Simulated";
  catalog[0].source_hash = "plain2";
  BOOST_CHECK(chosen().source == ChoiceSource::stale);
  BOOST_CHECK_EQUAL(config_of(kFirstConv), "plain unroll=4 threads=2");
  store_choice(kFirstConv, "plain unroll=8 threads=2");
  BOOST_CHECK_EQUAL(config_of(kFirstConv), "plain unroll=8 threads=2");
  run();
  BOOST_CHECK(chosen().source == ChoiceSource::exact);
  BOOST_CHECK_EQUAL(config_of(kFirstConv), "plain unroll=4 threads=2");
}

BOOST_AUTO_TEST_CASE(a_product_that_needs_f32_keeps_it_through_a_search_and_on_other_devices) {
  graph = with_math(graph, DataType::f16);
  store_choice(plan_key(graph), "plan f32 0");
  world.time = best_at_four;
  run();
  BOOST_CHECK_EQUAL(config_of(kFirstConv), "plain unroll=4 threads=2");
  BOOST_CHECK(chosen().plan.in_f32 == std::set<Index>{0});
  setup.name = "Another";
  BOOST_CHECK(chosen().plan.in_f32 == std::set<Index>{0});
}

BOOST_AUTO_TEST_CASE(entries_that_mean_nothing_here_are_ignored) {
  store_choice(
      plan_key(graph),
      fmt::format("plan fuse nonsense; nchw 999; nchw -1; nchw x;; split; warp 9; run {0}; "
                  "run {0} with gone size=1; run gemm with plain unroll=2; run a with =",
                  kFirstConv));
  BOOST_CHECK(chosen().source == ChoiceSource::stale);
  BOOST_CHECK_EQUAL(chosen().steps.size(), 5);
  BOOST_CHECK_EQUAL(config_of(kFirstConv), "plain unroll=1 threads=2");
  BOOST_CHECK(NetworkPlan::parse(chosen().plan.text()) == chosen().plan);
}

BOOST_AUTO_TEST_CASE(with_no_device_the_keys_cover_the_steps_fused_and_apart) {
  DescribedDevice device(setup);
  CandidateCache candidates(catalog, device);
  const StepList fused = must(StepList::of(graph, {}, candidates));
  const StepList apart =
      must(StepList::of(graph, {.fusions = {{fused.fusions.begin()->first, false}}}, candidates));
  BOOST_CHECK_EQUAL(fused.differences(apart).size(), 3);
  const std::set<std::string> keys = keys_that_may_run(graph);
  for (const StepList* list : {&fused, &apart}) {
    for (const std::string& key : list->order) BOOST_CHECK(keys.contains(key));
  }
}

BOOST_AUTO_TEST_CASE(the_least_work_is_that_of_the_configs_own_algorithm) {
  const auto work = [](const char* line, const char* config = "plain") {
    return LeastWork::of(must(parse_problem(line)), must(Config::parse(config)));
  };
  const char* padded = "conv input=1x2x8x8 out=3 kernel=3 pad=1";
  BOOST_CHECK_EQUAL(work(padded).flops, 2 * 2 * 3 * 22 * 22);
  BOOST_CHECK_EQUAL(work(padded, "winograd outputs=4 tile=6x16").flops, 2 * 2 * 3 * 4 * 36);
  BOOST_CHECK_EQUAL(work(padded, "winograd tile=2").flops, 2 * 2 * 3 * 16 * 16);
  BOOST_CHECK_EQUAL(work("conv input=1x1x4x4 out=1 kernel=3 pad=6 dilation=6").flops, 2 * 16);
  BOOST_CHECK_EQUAL(work("deconv input=1x1x4x4 out=1 kernel=4 stride=2 pad=1").flops, 2 * 14 * 14);
  BOOST_CHECK_EQUAL(work("conv input=1x1x8x8 out=1 kernel=1 stride=2").bytes, 4 * (16 + 2 + 16));
  BOOST_CHECK_EQUAL(work("gather input=1000x8 indices=2 axis=0").bytes, 4 * (16 + 2 + 16));
}

BOOST_AUTO_TEST_CASE(a_gpus_waits_are_taken_out_until_the_steps_add_up_to_a_run) {
  const std::vector<double> steps{30, 12, 9};
  BOOST_CHECK_CLOSE(wait_within(steps, 30, 1), 7.0, 1e-6);
  BOOST_CHECK_CLOSE(wait_within(steps, 24, 2), 10.0, 1e-6);
  BOOST_CHECK_EQUAL(wait_within(steps, 60, 2), 0);
}

BOOST_AUTO_TEST_SUITE_END()

}  // namespace hone::internal
