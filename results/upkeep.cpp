// The operations of the store on whole files: merge and prune.
#include <sqlite3.h>

#include <filesystem>

#include "results/tables.hpp"

namespace hone::internal {
namespace {

// Adrenos that were stored under one name differ in the end of their drivers' versions.
constexpr const char* kPruneOldDrivers = R"sql(
CREATE TEMP TABLE superseded AS SELECT problem, setup FROM (
  SELECT problem, setup, row_number() OVER (
    PARTITION BY problem, model, threads, cores,
      iif(driver GLOB '*Adreno(TM)*', substr(driver, instr(driver, 'Adreno(TM)')), '')
    ORDER BY confirmed_at DESC, choices.id DESC) AS place
  FROM choices JOIN setups ON setups.id = setup) WHERE place > 1;
DELETE FROM choices WHERE (problem, setup) IN superseded;
DELETE FROM rivals WHERE (problem, setup) IN superseded;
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
  (SELECT problem FROM choices UNION SELECT problem FROM searches UNION SELECT problem FROM trials
   UNION SELECT problem FROM rivals UNION SELECT problem FROM measurements);
DELETE FROM setups WHERE id NOT IN
  (SELECT setup FROM choices UNION SELECT setup FROM searches UNION SELECT setup FROM trials
   UNION SELECT setup FROM rivals UNION SELECT setup FROM measurements);
DELETE FROM models WHERE id NOT IN (SELECT model FROM setups);
DELETE FROM step_sets WHERE id NOT IN (SELECT step_set FROM network_measurements);
DELETE FROM step_nodes WHERE step_set NOT IN (SELECT id FROM step_sets);
)sql";

void remove_run(SQLite::Database& database, const Run& run) {
  for (const char* table : {"acceptances", "samples", "network_measurements", "measurements"}) {
    execute(database, fmt::format("DELETE FROM {} WHERE run = ?", table).c_str(), id_of(run));
  }
  execute(database, "DELETE FROM runs WHERE id = ?", id_of(run));
}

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
    ChoiceMerger choices(*output.database_);
    for (const std::string& name : inputs) {
      if (std::error_code error; std::filesystem::equivalent(name, path, error)) continue;
      HONE_ASSIGN(Store input, open(name, Access::read));
      const SQLite::Transaction one_moment(*input.database_);
      merge_tables(*input.database_, *output.database_, choices, changed);
    }
    choices.elect(changed);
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
    for (const Run* run : options.runs) remove_run(*database_, *run);
    database_->exec(kPruneUnused);
    HONE_ASSIGN(const RowCounts after, counts());
    const RowCounts removed{before.choices - after.choices, before.trials - after.trials,
                            std::ssize(options.runs)};
    if (options.dry_run || removed.choices + removed.trials + removed.runs == 0) return removed;
    transaction.commit();
    database_->exec("VACUUM");
    return removed;
  });
}

}  // namespace hone::internal
