// The words that every format uses for a comparison. Users' text in them is printable.
#pragma once

#include <string>
#include <vector>

#include "reports/comparison.hpp"

namespace hone::internal::reports {

using Cells = std::vector<std::string>;

// The headings are for a Table.
Cells benchmark_headings();
Cells benchmark_cells(const Finding& finding);
Cells network_headings();
Cells network_cells(const Finding& finding);

std::string verdict_of(const Finding& finding);
std::string title_of(const Finding& finding);  // Its name and its mode.
std::string story_of(const Finding& finding);
std::string story_of(const UnitState& unit);

// The time that it adds, its cause and its name.
Cells step_cells(const StepChange& change);

// "2 networks: 1 slower, 1 same. 100 benchmarks: 2 slower, 98 same."
std::string tally_of(const Comparison& comparison);

bool needs_attention(const Finding& finding);
bool is_news(const Finding& finding);

// The findings, less each default that repeats its tuned one, as both ran the same.
std::vector<const Finding*> without_repeats(const Comparison& comparison);

}  // namespace hone::internal::reports
