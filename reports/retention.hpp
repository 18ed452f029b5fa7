// Which old runs a database can do without.
#pragma once

#include <vector>

#include "reports/comparison.hpp"

namespace hone::internal::reports {

struct Retention {
  Timestamp before = 0;    // Runs that started before this may go. Zero for any.
  std::size_t latest = 1;  // So many runs of each unit and mode stay, whatever their age.
  bool thins = false;      // One night of each week stays, and so does each acceptance.
};

// An open regression keeps its baseline, and all the runs since. A drift keeps all. `comparison` is
// of `history`.
std::vector<const Run*> runs_to_remove(const History& history, const Comparison& comparison,
                                       const Retention& retention);

}  // namespace hone::internal::reports
