// The operations of the store on whole files: merge, prune and export.
#include <sqlite3.h>

#include <array>
#include <filesystem>

#include "results/rows.hpp"
#include "results/schema.hpp"
#include "results/store.hpp"

namespace hone::internal {
namespace {

struct MergeRule {
  const char* table;
  const char* date =
      nullptr;  // For a table whose rows replace each other, the column that decides.
  Index RowCounts::* count = nullptr;
};

constexpr std::array<MergeRule, 6> kMergeRules{{
    {"models"},
    {"setups"},
    {"problems"},
    {"trials", nullptr, &RowCounts::trials},
    {"searches", "ended_at"},
    {"choices", "confirmed_at", &RowCounts::choices},
}};

std::string merge_query(const MergeRule& rule, const SQLite::Statement& source) {
  std::string names;
  std::string marks;
  std::string newer;
  for (int i = 0; i < source.getColumnCount(); ++i) {
    const char* comma = i > 0 ? ", " : "";
    names += fmt::format("{}{}", comma, source.getColumnName(i));
    marks += fmt::format("{}?", comma);
    newer += fmt::format("{}excluded.{}", comma, source.getColumnName(i));
  }
  const std::string start =
      fmt::format("INSERT INTO {} VALUES ({}) ON CONFLICT", rule.table, marks);
  if (rule.date == nullptr) return start + " DO NOTHING";
  return fmt::format(
      "{0} DO UPDATE SET ({1}) = ({2}) WHERE (excluded.{3}, excluded.id) > ({3}, id)", start, names,
      newer, rule.date);
}

// Rows pass between two connections, since an attached file can't be let go within a transaction,
// and a merge of any number of files is one.
Index merge_table(const MergeRule& rule, SQLite::Database& from, SQLite::Database& into) {
  const std::string all_rows = fmt::format("SELECT * FROM {}", rule.table);
  SQLite::Statement target(into, merge_query(rule, SQLite::Statement(into, all_rows)));
  SQLite::Statement source(from, all_rows);
  Index changed = 0;
  while (source.executeStep()) {
    for (int i = 0; i < source.getColumnCount(); ++i) {
      const SQLite::Column value = source.getColumn(i);
      if (value.isInteger()) {
        target.bind(i + 1, value.getInt64());
      } else if (value.isFloat()) {
        target.bind(i + 1, value.getDouble());
      } else if (value.isNull()) {
        target.bind(i + 1);
      } else {
        target.bindNoCopy(i + 1, value.getText());
      }
    }
    changed += target.exec();
    target.reset();
  }
  return changed;
}

constexpr const char* kPruneOldDrivers = R"sql(
CREATE TEMP TABLE superseded AS SELECT problem, setup FROM (
  SELECT problem, setup, row_number() OVER (
    PARTITION BY problem, model, threads, cores ORDER BY confirmed_at DESC, choices.id DESC) AS place
  FROM choices JOIN setups ON setups.id = setup) WHERE place > 1;
DELETE FROM choices WHERE (problem, setup) IN superseded;
DELETE FROM searches WHERE (problem, setup) IN superseded;
DELETE FROM trials WHERE (problem, setup) IN superseded;
DROP TABLE superseded;
)sql";

constexpr const char* kPruneOldSources = R"sql(
DELETE FROM trials WHERE (problem, setup, id) IN (SELECT problem, setup, id FROM (
  SELECT problem, setup, id, source_hash, first_value(source_hash) OVER (
    PARTITION BY problem, setup, substr(config, 1, instr(config || ' ', ' '))
    ORDER BY tried_at DESC, id DESC) AS newest
  FROM trials) WHERE source_hash <> newest);
)sql";

constexpr const char* kPruneUnused = R"sql(
DELETE FROM problems WHERE id NOT IN
  (SELECT problem FROM choices UNION SELECT problem FROM searches UNION SELECT problem FROM trials);
DELETE FROM setups WHERE id NOT IN
  (SELECT setup FROM choices UNION SELECT setup FROM searches UNION SELECT setup FROM trials);
DELETE FROM models WHERE id NOT IN (SELECT model FROM setups);
)sql";

}  // namespace

Result<RowCounts> Store::merge(const std::string& path, std::span<const std::string> inputs) {
  // Every input is checked whole before the output is made or touched.
  for (const std::string& name : inputs) {
    HONE_ASSIGN(Store input, open(name, Access::read));
    HONE_TRY(input.choices().status());
    HONE_TRY(guarded(name, [&] {
      const std::string verdict = input.database_->execAndGet("PRAGMA quick_check(1)").getString();
      return verdict == "ok" ? Status{} : sqlite_error(SQLITE_CORRUPT, verdict).at(name);
    }));
  }
  HONE_ASSIGN(Store output, open(path, Access::create));
  return guarded(path, [&]() -> Result<RowCounts> {
    RowCounts changed;
    WriteTransaction transaction(*output.database_);
    for (const std::string& name : inputs) {
      if (std::error_code error; std::filesystem::equivalent(name, path, error)) continue;
      HONE_ASSIGN(Store input, open(name, Access::read));
      const SQLite::Transaction one_moment(*input.database_);
      for (const MergeRule& rule : kMergeRules) {
        const Index rows = merge_table(rule, *input.database_, *output.database_);
        if (rule.count != nullptr) changed.*rule.count += rows;
      }
    }
    transaction.commit();
    return changed;
  });
}

Result<RowCounts> Store::prune(const PruneOptions& options) {
  return guarded(path_, [&]() -> Result<RowCounts> {
    WriteTransaction transaction(*database_);
    HONE_ASSIGN(const RowCounts before, counts());
    if (options.old_drivers) database_->exec(kPruneOldDrivers);
    database_->exec(options.all_trials ? "DELETE FROM trials" : kPruneOldSources);
    database_->exec(kPruneUnused);
    HONE_ASSIGN(const RowCounts after, counts());
    const RowCounts removed{before.choices - after.choices, before.trials - after.trials};
    if (options.dry_run || removed.choices + removed.trials == 0) return removed;
    transaction.commit();
    database_->exec("VACUUM");
    return removed;
  });
}

Status Store::check_replaceable(const std::string& path) {
  if (std::error_code error; std::filesystem::file_size(path, error) == 0 || error) return {};
  HONE_ASSIGN(const Store standing, open(path, Access::read));
  return guarded(path, [&]() -> Status {
    if (standing.database_->execAndGet("SELECT count(*) FROM seal").getInt() > 0) return {};
    return bad_input("{}: is a tuning database, which an export would replace; name another file",
                     path);
  });
}

Result<std::string> Store::snapshot(const Choices& choices) {
  return guarded("the export", [&]() -> Result<std::string> {
    SQLite::Database memory(":memory:", SQLITE_OPEN_READWRITE);
    memory.exec("PRAGMA page_size = 2048");
    migrate(memory);
    SQLite::Transaction transaction(memory);
    for (const Choices::Row& row : choices.rows())
      insert(memory, choices.setup_of(row), row.choice);
    transaction.commit();
    // Vacuuming first leaves just one copy of the blank seal in the bytes.
    memory.exec(fmt::format("VACUUM; INSERT INTO seal VALUES ('{}')", kBlankSeal));
    sqlite3_int64 size = 0;
    const std::unique_ptr<unsigned char, void (*)(void*)> data(
        sqlite3_serialize(memory.getHandle(), "main", &size, 0), sqlite3_free);
    if (data == nullptr) return failure("out of memory");
    std::string bytes(reinterpret_cast<const char*>(data.get()), size);
    seal(bytes);
    return bytes;
  });
}

}  // namespace hone::internal
