// The report: one HTML file that holds its data, its script and its chart library.
#pragma once

#include <string>

#include "reports/comparison.hpp"
#include "results/store.hpp"

namespace hone::internal::reports {

// `comparison` is of `history`, which is the store's.
Result<std::string> render_page(Store& store, const History& history, const Comparison& comparison);

// The files of reports/page and Chart.js, put together, on each side of the place for the data.
std::string_view page_before_data();
std::string_view page_after_data();

}  // namespace hone::internal::reports
