// Moving rows between databases, which merging and every kind of snapshot come down to.
#pragma once

#include <array>
#include <string>

#include "results/rivals.hpp"
#include "results/rows.hpp"
#include "results/store.hpp"

namespace hone::internal {

struct MergeRule {
  const char* table;

  // Where rows replace each other, the greater of these wins. {0} stands for the row.
  const char* order = nullptr;
  Index RowCounts::* count = nullptr;
};

// The first kKeyTables give names to the identities in the rest.
inline constexpr std::size_t kKeyTables = 3;
inline constexpr std::array<MergeRule, 14> kMergeRules{{
    {"models"},
    {"setups"},
    {"problems"},
    {"trials", nullptr, &RowCounts::trials},
    {"searches", "{0}.ended_at, {0}.id"},
    {"choices", "{0}.confirmed_at, {0}.id"},
    {"rivals", "{0}.retired"},
    {"runs", "{0}.state <> 'unfinished', {0}.revision, {0}.state", &RowCounts::runs},
    {"measurements", "{0}.sample_count, {0}.seconds IS NULL"},
    {"samples", "{0}.sample_count"},
    {"acceptances"},
    {"network_measurements"},
    {"step_sets"},
    {"step_nodes"},
}};

// Runs `target` with the columns of `row` as its parameters. Gives how many rows that changed.
Index copy_row(const SQLite::Statement& row, SQLite::Statement& target);

// Merges the rows of `source`, which is a table of `from` with any WHERE clause. Gives how many
// were added or replaced.
Index merge_rows(const MergeRule& rule, SQLite::Database& from, const std::string& source,
                 SQLite::Database& into);

// Every table that `from` has, which in an older format are not all. Its choices go to `choices`.
void merge_tables(SQLite::Database& from, SQLite::Database& into, ChoiceMerger& choices,
                  RowCounts& changed);

}  // namespace hone::internal
