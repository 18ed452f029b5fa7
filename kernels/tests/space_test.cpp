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

BOOST_AUTO_TEST_SUITE_END()
