// A comparison as text. Users' text stays text in each.
#pragma once

#include <string>

#include "reports/comparison.hpp"
#include "reports/output.hpp"

namespace hone::internal::reports {

// What fits a screen, or `all` of it.
std::string as_table(const Comparison& comparison, bool all = false);

// For a pull request or a job's summary: what is the same or inconclusive is folded away.
std::string as_markdown(const Comparison& comparison);

// A suite for each unit, with a case for the unit itself and one for each benchmark.
std::string as_junit(const Comparison& comparison);

Json as_json(const Comparison& comparison);
Json as_json(const Finding& finding);
Json as_json(const UnitState& unit);

// With the figures and the steps of a network or a total.
Json network_as_json(const Finding& finding);

}  // namespace hone::internal::reports
