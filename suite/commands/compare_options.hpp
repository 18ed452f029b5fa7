// What `compare`, `report` and `nightly` share: their options, and judging a database by them.
#pragma once

#include <memory>

#include "reports/networks.hpp"
#include "suite/cli/command.hpp"

namespace hone::internal {

struct Judgement {
  History history;
  reports::Comparison comparison;  // It points into the history.
};

struct CompareArguments {
  reports::CompareOptions options;
  std::vector<reports::TimeLimit> limits;

  // --baseline, --unit, --min-effect and --limit.
  void declare(std::vector<Option>& declared);
  Option limit_option();

  Result<Judgement> judge(Store& store) const;
};

}  // namespace hone::internal
