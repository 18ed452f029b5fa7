// Tuning one problem on one device: trials in the strategy's order, then confirmation.
#pragma once

#include "tuner/search/search_task.hpp"

namespace hone::internal {

// Brings the report up to date. It fails only if the store does.
Status search_problem(const SearchTask& task, JobReport& report);

}  // namespace hone::internal
