#include "kernels/backends/devices.hpp"
#include "kernels/core/candidates.hpp"
#include "kernels/core/syntax.hpp"
#include "kernels/tests/expect.hpp"

using namespace hone;
using namespace hone::internal;

namespace {

Space small_space() {
  return Space{}
      .axis("tile", {2, 4, 8}, 5)
      .axis("split", {"rows", "batch"})
      .require("a batch split needs a small tile",
               [](const Config& c) { return c.word("split") == "rows" || c.number("tile") < 8; })
      .footprint([](const Config& c) { return Footprint{.workspace = c.number("tile") * 100}; });
}

Config config(const char* line) { return must(Config::parse(line)); }

}  // namespace

BOOST_AUTO_TEST_SUITE(spaces)

BOOST_AUTO_TEST_CASE(a_missing_parameter_takes_its_default) {
  BOOST_TEST(must(small_space().check(config("V Split = batch"))).text() == "v tile=4 split=batch");
}

BOOST_AUTO_TEST_CASE(an_illegal_config_is_refused_with_the_reason) {
  const Space space = small_space();
  BOOST_TEST(space.configs("v").size() == 5);
  expect_error(space.check(config("v tile=3")).status(), Code::bad_input, "not one of 2, 4, 8");
  expect_error(space.check(config("v size=2")).status(), Code::bad_input, "it takes tile, split");
  expect_error(space.check(config("v tile=8 split=batch")).status(), Code::bad_input, "small tile");
}

BOOST_AUTO_TEST_CASE(the_closest_config_is_legal_and_changes_least) {
  BOOST_TEST(small_space().closest(config("v tile=64 old=1"))->text() == "v tile=8 split=rows");
  BOOST_TEST(small_space().closest(config("v split=batch"))->text() == "v tile=4 split=batch");
  BOOST_TEST(!Space::none("never").closest(config("v")).has_value());
}

BOOST_AUTO_TEST_CASE(the_workspace_limit_trims_the_space_and_then_refuses_the_problem) {
  const Catalog catalog{
      {.folder = "gemm", .name = "v", .algorithm = {[](const Problem&, const Device&) {
                                        return small_space();
                                      }}}};
  const Problem problem = must(parse_problem("gemm m=1 n=1 k=1"));
  const auto roomy = must(open_device(Backend::cpu, {.max_workspace = 200}));
  const Candidates candidates = must(Candidates::of(catalog, problem, *roomy));
  BOOST_TEST(candidates.all().size() == 2);
  BOOST_TEST(candidates.default_config().text() == "v tile=2 split=rows");
  const auto tight = must(open_device(Backend::cpu, {.max_workspace = 199}));
  expect_error(Candidates::of(catalog, problem, *tight).status(), Code::bad_input, "limit of 199");
}

BOOST_AUTO_TEST_CASE(the_variant_whose_own_default_should_be_fastest_gives_the_default) {
  const auto variant = [](const char* name, const Space& space) {
    return Variant{.folder = "gemm",
                   .name = name,
                   .algorithm = {[space](const Problem&, const Device&) { return space; }}};
  };
  const auto taking = [](double seconds) {
    return small_space().estimate(
        [seconds](const Config& c) { return seconds * c.number("tile"); });
  };
  Catalog catalog{variant("never", Space::none("never")), variant("slow", taking(3)),
                  variant("fast", taking(2).spreads())};
  const Problem problem = must(parse_problem("gemm m=1000 n=1000 k=1000"));
  const auto device = must(open_device(Backend::cpu));
  const Candidates candidates = must(Candidates::of(catalog, problem, *device));
  BOOST_TEST(candidates.default_config().text() == "fast tile=4 split=rows");
  BOOST_TEST(candidates.estimate(candidates.default_config()) == 8);
  BOOST_TEST(candidates.entries().back().variant->name == "never");

  const auto strict = must(open_device(Backend::cpu, {.strict_math = true}));
  const Candidates contained = must(Candidates::of(catalog, problem, *strict));
  BOOST_TEST(contained.default_config().variant == "slow");
  expect_error(contained.check(config("fast")).status(), Code::bad_input, "--strict-math");

  catalog.push_back(variant("plain", small_space()));
  const Rates& rates = device->info().rates;
  BOOST_TEST(
      must(Candidates::of(catalog, problem, *device)).estimate(config("plain tile=2 split=rows")) >=
      2e9 / rates.flops);
}

BOOST_AUTO_TEST_CASE(a_problem_that_no_workspace_fits_says_so) {
  const auto device = must(open_device(Backend::cpu, {.threads = 2}));
  const Catalog catalog = builtin_variants();
  const Status status =
      Candidates::of(catalog, must(parse_problem("gemm m=1 n=1 k=70000000")), *device).status();
  expect_error(status, Code::bad_input, "--max-workspace");
  BOOST_TEST(status.message().find("too few units") == std::string::npos);
}

BOOST_AUTO_TEST_SUITE_END()
