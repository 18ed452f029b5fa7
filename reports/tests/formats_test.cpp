// How verdicts and trials are shown.
#include "reports/formats.hpp"
#include "reports/heat_maps.hpp"
#include "reports/tests/nights.hpp"

namespace hone::internal::reports {

BOOST_FIXTURE_TEST_SUITE(formats, Nights)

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
