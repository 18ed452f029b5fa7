// Two builds of hone, compared in alternating fresh processes of `hone bench`. A process's memory
// layout and the machine's load each shift a time by more than most changes do, and pairs cancel
// both.
#pragma once

#include <string>
#include <vector>

#include "reports/comparison.hpp"

namespace hone::internal {

struct BuildComparison {
  // Each is a program, "bench", and options of its own. The problems are added.
  std::vector<std::string> old_command;
  std::vector<std::string> new_command;

  std::vector<std::string> problems;  // Keys.
  std::vector<Backend> backends;      // Empty for all that are present.
  std::string options;                // For the command that reproduces a finding.
  double min_effect = 0;
  Index most_pairs = 0;

  // A benchmark runs until its interval decides, or for `most_pairs`. `missing` becomes
  // Code::unavailable if a backend that was named is.
  Result<reports::Comparison> run(Status& missing) const;
};

}  // namespace hone::internal
