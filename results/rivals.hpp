// Which choice stands, where files that were tuned apart have several for one problem and setup.
//
// A merge keeps them all: one in `choices` and the others in `rivals`. The one that stands follows
// from the whole set, so the order of merging can't matter. A choice that the tuner has replaced or
// dropped stays in `rivals` as retired, so that no older copy brings it back.
#pragma once

#include <set>
#include <vector>

#include "results/rows.hpp"
#include "results/store.hpp"

namespace hone::internal {

// Retires the standing choice and its rivals. The caller replaces or removes it.
void retire_choices(SQLite::Database& database, Id problem, Id setup);

class ChoiceMerger {
 public:
  explicit ChoiceMerger(SQLite::Database& into) : into_(into) {}

  void add(SQLite::Database& from);

  // Once all the files' choices and trials are in.
  void elect(RowCounts& changed);

 private:
  using Key = std::pair<Id, Id>;  // A problem and a setup.

  SQLite::Database& into_;
  std::set<Key> with_arrivals_;
};

}  // namespace hone::internal
