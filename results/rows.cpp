#include "results/rows.hpp"

#include <algorithm>

#include "results/schema.hpp"

namespace hone::internal {
namespace {

template <typename... Fields>
Id identity(const Fields&... fields) {
  std::string content;
  ((content += fmt::format("{}\x1f", fields)), ...);
  return id_of(content);
}

Id device_class_id(const Setup& setup) {
  return identity(to_string(setup.backend), setup.name, setup.traits);
}

void insert_keys(SQLite::Database& database, const Setup& setup, const std::string& problem) {
  execute(database, "INSERT OR IGNORE INTO models VALUES (?, ?, ?, ?)", device_class_id(setup),
          std::string(to_string(setup.backend)), setup.name, setup.traits);
  execute(database, "INSERT OR IGNORE INTO setups VALUES (?, ?, ?, ?, ?)", id_of(setup),
          device_class_id(setup), setup.driver, setup.threads, setup.cores);
  execute(database, "INSERT OR IGNORE INTO problems VALUES (?, ?)", id_of(problem), problem);
}

// `query` gives the greatest date among the rows of one problem and setup.
Timestamp after_standing(SQLite::Database& database, const char* query, const Setup& setup,
                         const std::string& problem, Timestamp wanted) {
  SQLite::Statement standing(database, query);
  SQLite::bind(standing, id_of(problem), id_of(setup));
  standing.executeStep();
  return std::max(wanted, standing.getColumn(0).getInt64() + 1);
}

std::string json_list(const std::vector<double>& numbers) {
  std::string text;
  for (const double number : numbers)
    text += fmt::format("{}{:.6g}", text.empty() ? "" : ",", number);
  return "[" + text + "]";
}

std::size_t format_of(SQLite::Database& database) {
  return database.execAndGet("PRAGMA user_version").getUInt();
}

}  // namespace

void migrate(SQLite::Database& database, std::span<const char* const> steps) {
  if (format_of(database) >= steps.size()) return;
  SQLite::Transaction transaction(database, SQLite::TransactionBehavior::IMMEDIATE);
  // Another process may have done it while this one waited.
  for (std::size_t format = format_of(database); format < steps.size(); ++format) {
    database.exec(steps[format]);
    database.exec(
        fmt::format("PRAGMA application_id = {}; PRAGMA user_version = {};"
                    "DELETE FROM seal",
                    kApplicationId, format + 1));
  }
  transaction.commit();
}

std::vector<std::string> columns_of(SQLite::Database& database, const char* table) {
  const SQLite::Statement all(database, fmt::format("SELECT * FROM {}", table));
  std::vector<std::string> names(all.getColumnCount());
  for (int i = 0; i < all.getColumnCount(); ++i) names[i] = all.getColumnName(i);
  return names;
}

Id id_of(const Run& run) { return identity(run.unit, run.started_at); }

Id id_of(const Setup& setup) {
  return identity(device_class_id(setup), setup.driver, setup.threads, setup.cores);
}

void insert(SQLite::Database& database, const Setup& setup, Choice choice) {
  insert_keys(database, setup, choice.problem);
  auto& [problem, config, hash, seconds, default_seconds, gain, confirmed_at] = choice;
  confirmed_at = after_standing(
      database, "SELECT max(confirmed_at) FROM choices WHERE problem = ? AND setup = ?", setup,
      problem, confirmed_at);
  execute(database,
          "INSERT OR REPLACE INTO choices VALUES (?, ?, ?, ?, ?, ?, nullif(?, 0), ?, ?, ?, ?)",
          id_of(problem), id_of(setup),
          identity(config, hash, seconds, default_seconds, gain.ratio, gain.low, gain.high,
                   confirmed_at),
          config, hash, seconds, default_seconds, gain.ratio, gain.low, gain.high, confirmed_at);
}

void insert(SQLite::Database& database, const Setup& setup, const std::string& problem,
            Search search) {
  insert_keys(database, setup, problem);
  auto& [strategy, hash, limit, budget, ended_at] = search;
  ended_at =
      after_standing(database, "SELECT max(ended_at) FROM searches WHERE problem = ? AND setup = ?",
                     setup, problem, ended_at);
  execute(database,
          "INSERT OR REPLACE INTO searches VALUES (?, ?, ?, ?, ?, nullif(?, ?), nullif(?, ?), ?)",
          id_of(problem), id_of(setup), strategy, identity(hash, limit, budget, ended_at), hash,
          limit, Search::kNoLimit, budget, Search::kNoBudget, ended_at);
}

void insert(SQLite::Database& database, const Setup& setup, const std::string& problem,
            std::span<const Trial> trials) {
  insert_keys(database, setup, problem);
  const Id problem_id = id_of(problem);
  const Id setup_id = id_of(setup);
  SQLite::Statement statement(database,
                              "INSERT OR IGNORE INTO trials VALUES"
                              " (?, ?, ?, ?, ?, ?, ?, nullif(?, ''), ?, ?, nullif(?, 0), ?)");
  for (const Trial& trial : trials) {
    const std::string samples = json_list(trial.samples);
    const std::string outcome(to_string(trial.outcome));
    SQLite::bind(statement, problem_id, setup_id,
                 identity(trial.config, trial.source_hash, trial.strategy, outcome, trial.message,
                          samples, trial.prepare_seconds, trial.tried_at),
                 trial.config, trial.source_hash, trial.strategy, outcome, trial.message,
                 trial.seconds(), samples, trial.prepare_seconds, trial.tried_at);
    if (trial.outcome != Outcome::ok) statement.bind(9);
    statement.exec();
    statement.reset();
  }
}

void insert(SQLite::Database& database, const Run& run) {
  // SQLite stores a NaN as null.
  execute(database,
          "INSERT OR REPLACE INTO runs VALUES (?1,"
          " ifnull((SELECT revision FROM runs WHERE id = ?1), 0) + 1, ?, ?, ?, ?, nullif(?, ''),"
          " nullif(?, ''), nullif(?, ''), ?, ?, nullif(?, ''), nullif(?, ''), ?, ?, ?)",
          id_of(run), run.unit, run.started_at, run.label, std::string(to_string(run.state)),
          run.message, run.commit, run.compiler, run.mode, run.options, run.governor, run.clocks,
          run.celsius.value_or(std::numeric_limits<double>::quiet_NaN()), run.waiting, run.retaken);
}

void insert(SQLite::Database& database, const Run& run, const Measurement& measurement) {
  const auto& [setup, problem, purpose, subject, samples, seconds, spread, is_throttled] =
      measurement;
  insert_keys(database, setup, problem);
  const std::string why(to_string(purpose));
  const Index count = std::ssize(samples);

  const bool is_ok = subject.outcome == Outcome::ok;
  execute(database,
          "INSERT OR REPLACE INTO measurements VALUES"
          " (?, ?, ?, ?, ?, ?, ?, nullif(?, ''), ?, nullif(?, 0), ?, ?)",
          id_of(run), id_of(setup), id_of(problem), why, subject.config, subject.source_hash,
          std::string(to_string(subject.outcome)), subject.message, count, is_ok ? seconds : 0.0,
          spread, static_cast<int>(is_throttled));
  if (count == 0) return;
  execute(database, "INSERT OR REPLACE INTO samples VALUES (?, ?, ?, ?, ?, ?)", id_of(run),
          id_of(setup), id_of(problem), why, count, json_list(samples));
}

}  // namespace hone::internal
