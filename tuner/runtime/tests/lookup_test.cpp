#include "tuner/runtime/lookup.hpp"

#include <random>

#include "kernels/core/syntax.hpp"
#include "results/store.hpp"
#include "results/tests/scratch.hpp"
#include "tuner/search/described_device.hpp"

namespace hone::internal {
namespace {

constexpr const char* kLayer = "conv input=1x64x56x56 out=64 kernel=3 pad=1";

Setup laptop(int threads = 4, const std::string& driver = "") {
  return {Backend::cpu, "Laptop 7", "avx2 zen3", driver, threads, "8"};
}

Space tiled_space(const Problem& problem, const Device& device) {
  return Space{}
      .axis("tile", {2, 4, 8}, problem.output().shape[0] == 1 ? 2 : 4)
      .axis("threads", up_to(device.info().threads, {1, 2, 4, 8}), 8);
}

// Its estimate says that a tile is slow unless it divides the width.
Space modelled_space(const Problem& problem, const Device& /*device*/) {
  return Space{}
      .axis("tile", {1, 4, 7})
      .estimate([width = problem.output().shape[3]](const Config& config) {
        return width % config.number("tile") == 0 ? 1e-3 : 3e-3;
      });
}

struct Layers : Scratch {
  void store(const std::string& problem, const std::string& config, const Setup& setup = laptop(),
             const std::string& hash = "today", Timestamp at = 1) {
    require_ok(
        must(Store::open(path(std::to_string(layers.size())), Store::Access::create))
            .choose(
                setup,
                {must(parse_problem(problem)).key(), config, hash, 1e-3, default_seconds, {}, at}));
  }

  void end_layer() { layers.push_back(must(Choices::open(path(std::to_string(layers.size()))))); }

  std::string answer(const std::string& problem = kLayer, const Setup& setup = laptop()) {
    DescribedDevice device(setup);
    last = lookup(layers, device.info(),
                  must(Candidates::of(catalog, must(parse_problem(problem)), device)));
    return fmt::format("{}: {}", to_string(last.source), last.config.text());
  }

  Catalog catalog{{"conv", Backend::cpu, "tiled", "today", {.space = tiled_space}}};
  double default_seconds = 2e-3;  // Of what is stored. Each choice takes 1 ms.
  std::vector<Choices> layers;
  Selection last;
};

}  // namespace

BOOST_FIXTURE_TEST_SUITE(choice_lookup, Layers)

BOOST_AUTO_TEST_CASE(goes_exact_stale_nearest_default) {
  BOOST_CHECK_EQUAL(answer(), "default: tiled tile=2 threads=4");
  store("conv input=1x64x28x28 out=64 kernel=3 pad=1", "tiled tile=4 threads=2");
  end_layer();
  BOOST_CHECK_EQUAL(answer(), "nearest: tiled tile=4 threads=2");
  BOOST_CHECK(last.seconds() == 0 && last.reason.find("28x28") != std::string::npos);
  store(kLayer, "tiled tile=8 threads=1", laptop(), "yesterday");
  end_layer();
  BOOST_CHECK_EQUAL(answer(), "stale: tiled tile=8 threads=1");
  BOOST_CHECK(last.reason.find("source of tiled") != std::string::npos);
  store(kLayer, "tiled tile=8");
  end_layer();
  BOOST_CHECK_EQUAL(answer(), "exact: tiled tile=8 threads=4");
  BOOST_CHECK_EQUAL(last.seconds(), 1e-3);
}

BOOST_AUTO_TEST_CASE(a_cpuset_that_leaves_the_cores_in_use_keeps_a_choice_exact) {
  Setup phone = laptop();
  phone.cores = "1+3+4";
  store(kLayer, "tiled tile=8", phone);
  end_layer();
  for (const auto& [cores, source] : {std::pair{"1+3+0", "exact"}, {"0+3+4", "nearest"}}) {
    phone.cores = cores;
    BOOST_CHECK(answer(kLayer, phone).starts_with(source));
  }
}

BOOST_AUTO_TEST_CASE(a_later_layer_wins_unless_it_is_stale) {
  store(kLayer, "tiled tile=2", laptop(), "today", 9);
  end_layer();
  store(kLayer, "tiled tile=4");
  end_layer();
  store(kLayer, "tiled tile=8", laptop(), "yesterday");
  end_layer();
  BOOST_CHECK_EQUAL(answer(), "exact: tiled tile=4 threads=4");
}

BOOST_AUTO_TEST_CASE(a_new_driver_gets_the_newest_older_choice) {
  store(kLayer, "tiled tile=4", laptop(4, "v1"), "today", 1);
  store(kLayer, "tiled tile=8", laptop(4, "v2"), "today", 2);
  end_layer();
  BOOST_CHECK_EQUAL(answer(kLayer, laptop(4, "v3")), "stale: tiled tile=8 threads=4");
  BOOST_CHECK_EQUAL(last.reason, "tuned under driver v2, not v3");
  BOOST_CHECK_EQUAL(answer(kLayer, laptop(4, "v1")), "exact: tiled tile=4 threads=4");
}

BOOST_AUTO_TEST_CASE(keeps_to_the_thread_limit_and_uses_a_higher_one) {
  store(kLayer, "tiled tile=8 threads=4");
  end_layer();
  BOOST_CHECK_EQUAL(answer(kLayer, laptop(2)), "nearest: tiled tile=8 threads=2");
  BOOST_CHECK_EQUAL(answer(kLayer, laptop(8)), "nearest: tiled tile=8 threads=8");
}

BOOST_AUTO_TEST_CASE(only_what_tuning_changed_carries_over_to_another_shape) {
  store(kLayer, "tiled tile=2 threads=1");
  end_layer();
  BOOST_CHECK_EQUAL(answer("conv input=2x64x56x56 out=64 kernel=3 pad=1"),
                    "nearest: tiled tile=4 threads=1");
}

BOOST_AUTO_TEST_CASE(passes_over_a_choice_that_the_model_expects_to_lose_on_this_shape) {
  catalog[0].algorithm.space = modelled_space;
  store("conv input=1x64x56x56 out=64 kernel=1", "tiled tile=7");
  end_layer();
  BOOST_CHECK_EQUAL(answer("conv input=1x64x56x49 out=64 kernel=1"), "nearest: tiled tile=7");
  BOOST_CHECK_EQUAL(answer("conv input=1x64x56x52 out=64 kernel=1"), "nearest: tiled tile=1");
  BOOST_CHECK(last.reason.find("promise no gain") != std::string::npos);
  store("conv input=1x64x56x100 out=128 kernel=1", "tiled tile=4");
  end_layer();
  BOOST_CHECK_EQUAL(answer("conv input=1x64x56x52 out=64 kernel=1"), "nearest: tiled tile=4");
}

BOOST_AUTO_TEST_CASE(carries_over_a_choice_whose_default_failed) {
  default_seconds = 0;
  store("conv input=1x64x28x28 out=64 kernel=3 pad=1", "tiled tile=8");
  end_layer();
  BOOST_CHECK_EQUAL(answer(), "nearest: tiled tile=8 threads=4");
}

BOOST_AUTO_TEST_CASE(no_gain_under_another_activation_outweighs_a_gain_on_another_shape) {
  store("conv input=1x64x48x48 out=64 kernel=3 pad=1", "tiled tile=8");
  default_seconds = 1e-3;
  store(std::string(kLayer) + " act=relu", "tiled tile=2");
  end_layer();
  BOOST_CHECK_EQUAL(answer(), "nearest: tiled tile=2 threads=4");
}

BOOST_AUTO_TEST_CASE(never_gives_a_stored_config_that_is_not_legal) {
  store(kLayer, "tiled tile=7 threads=64");
  store("conv input=1x3x8x8 out=4 kernel=1", "removed tile=2");
  store("conv input=1x512x7x7 out=512 kernel=7 groups=512", "=== not a config");
  end_layer();
  BOOST_CHECK_EQUAL(answer(), "nearest: tiled tile=8 threads=4");
  BOOST_CHECK(last.reason.find("not legal") != std::string::npos);
  BOOST_CHECK_EQUAL(answer("conv input=1x3x8x8 out=4 kernel=1"), "default: tiled tile=2 threads=4");
  BOOST_CHECK_EQUAL(answer("conv input=1x512x7x7 out=512 kernel=7 groups=512"),
                    "default: tiled tile=2 threads=4");
}

BOOST_AUTO_TEST_CASE(prefers_another_activation_to_another_device_and_that_to_an_unlike_shape) {
  store("conv input=1x64x56x56 out=64 kernel=3 pad=1 groups=64", "tiled tile=2 threads=1");
  store(std::string(kLayer) + " layout=nhwc", "tiled tile=2 threads=2");
  store(kLayer, "tiled tile=4 threads=1", {Backend::cpu, "Phone", "neon a76", "", 4, "8"});
  store(kLayer, "tiled tile=4 threads=2", {Backend::opencl, "Laptop 7", "avx2 zen3"});
  end_layer();
  BOOST_CHECK_EQUAL(answer(), "default: tiled tile=2 threads=4");
  store(kLayer, "tiled tile=8 threads=1", {Backend::cpu, "Laptop 5", "avx2 zen3", "", 4, "8"});
  end_layer();
  BOOST_CHECK_EQUAL(answer(), "nearest: tiled tile=8 threads=1");
  store(std::string(kLayer) + " act=relu", "tiled tile=8 threads=2");
  end_layer();
  BOOST_CHECK_EQUAL(answer(), "nearest: tiled tile=8 threads=2");
}

BOOST_AUTO_TEST_CASE(the_index_finds_what_weighing_every_choice_would) {
  std::mt19937 random(1);
  const auto draw = [&] {
    const auto size = [&] { return 8 + random() % 60; };
    return must(parse_problem(
        fmt::format("conv input=1x{}x{}x{} out={} kernel={} pad={} act={} layout={}", size(),
                    size(), size(), size(), std::array{"1", "3", "1x3"}[random() % 3],
                    std::array{"0", "1", "0x0x1x1"}[random() % 3],
                    std::array{"none", "relu", "relu6"}[random() % 3],
                    std::array{"nchw", "nhwc"}[random() % 2])));
  };
  Store store = must(Store::open(path("many"), Store::Access::create));
  require_ok(
      store.add(laptop(), kLayer, {}));  // With a write-ahead log, no commit waits for the disk.
  for (int i = 0; i < 1500; ++i) {
    require_ok(store.choose(laptop(1 + i % 3), {draw().key(), "tiled", "today", 1e-3}));
  }
  const Choices choices = must(store.choices());
  const std::vector<std::optional<double>> apart{0.5, std::nullopt, 0};
  for (int i = 0; i < 20; ++i) {
    const Problem problem = draw();
    std::vector<Choices::Match> all = choices.nearest(problem, apart, 1500);  // It prunes nothing.
    BOOST_REQUIRE(all.size() == 1000 && std::ranges::is_sorted(all));
    all.resize(5);
    BOOST_CHECK(choices.nearest(problem, apart, 5) == all);
  }
}

BOOST_AUTO_TEST_CASE(distances_are_in_doublings_and_follow_a_change_of_the_rows) {
  store(kLayer, "tiled");
  end_layer();
  const auto matches = [&](const std::string& line) {
    return layers[0].nearest(must(parse_problem(line)), std::array{std::optional(0.0)}, 1);
  };
  for (const auto& [line, distance] : std::map<std::string, double>{
           {"conv input=1x64x56x56 out=256 kernel=3 pad=1", 2},
           {"conv input=1x64x28x28 out=64 kernel=3 pad=1", 1},
           {"conv input=1x64x56x56 out=64 kernel=3x6 pad=1 act=relu", 1.55},
           {"conv input=1x64x56x56 out=64 kernel=3 pad=0x1x1x1 layout=nhwc", 8.025}}) {
    BOOST_CHECK_CLOSE(matches(line).at(0).distance, distance, 1e-3);
  }
  BOOST_CHECK(matches("gemm m=1 n=1 k=1").empty());
  layers[0].keep_if([](const Setup&, const Choice&) { return false; });
  BOOST_CHECK(matches(kLayer).empty());
}

BOOST_AUTO_TEST_SUITE_END()

}  // namespace hone::internal
