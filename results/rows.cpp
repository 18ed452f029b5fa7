#include "results/rows.hpp"

#include <algorithm>
#include <cstdlib>

#include "kernels/core/text.hpp"
#include "results/schema.hpp"

namespace hone::internal {
namespace {

constexpr double kNull = std::numeric_limits<double>::quiet_NaN();  // As SQLite stores it.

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

// Steps are kept once for all the runs that have the same ones.
Id insert_steps(SQLite::Database& database, const std::vector<MeasuredStep>& steps) {
  std::string content;
  for (const auto& [problem, count, config, hash, nodes] : steps) {
    content += fmt::format("{}\x1e", identity(problem, count, config, hash, join(nodes, "\x1f")));
  }
  const Id id = id_of(content);
  SQLite::Statement known(database, "SELECT 1 FROM step_sets WHERE id = ?");
  known.bind(1, id);
  if (known.executeStep()) return id;
  for (Index place = 0; const auto& [problem, count, config, hash, nodes] : steps) {
    execute(database, "INSERT INTO step_sets VALUES (?, ?, ?, ?, ?, ?)", id, place, problem, count,
            config, hash);
    for (Index number = 0; const std::string& name : nodes) {
      execute(database, "INSERT INTO step_nodes VALUES (?, ?, ?, ?)", id, place, number++, name);
    }
    ++place;
  }
  return id;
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

std::vector<double> parse_json_list(const char* text) {
  std::vector<double> numbers;
  for (char* end = nullptr; *text == '[' || *text == ','; text = end) {
    const double number = std::strtod(text + 1, &end);
    if (end == text + 1) break;
    numbers.push_back(number);
  }
  return numbers;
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
  execute(database,
          "INSERT OR REPLACE INTO runs VALUES (?1,"
          " ifnull((SELECT revision FROM runs WHERE id = ?1), 0) + 1, ?, ?, ?, ?, nullif(?, ''),"
          " nullif(?, ''), nullif(?, ''), ?, ?, nullif(?, ''), nullif(?, ''), ?, ?, ?)",
          id_of(run), run.unit, run.started_at, run.label, std::string(to_string(run.state)),
          run.message, run.commit, run.compiler, run.mode, run.options, run.governor, run.clocks,
          run.celsius.value_or(kNull), run.waiting, run.retaken);
}

void insert(SQLite::Database& database, const Run& run, std::span<const Measurement> measurements) {
  SQLite::Statement key(database, "INSERT OR IGNORE INTO problems VALUES (?, ?)");
  SQLite::Statement summary(database,
                            "INSERT OR REPLACE INTO measurements VALUES"
                            " (?, ?, ?, ?, ?, ?, ?, nullif(?, ''), ?, nullif(?, 0), ?, ?)");
  SQLite::Statement raw(database, "INSERT OR REPLACE INTO samples VALUES (?, ?, ?, ?, ?, ?)");
  SQLite::Statement whole(
      database,
      "INSERT OR REPLACE INTO network_measurements VALUES"
      " (?, ?, ?, ?, ?, nullif(?, 0), nullif(?, 0), nullif(?, 0), ?, nullif(?, 0), ?, ?, ?)");
  const Id run_id = id_of(run);
  const Setup* known = nullptr;
  for (const Measurement& each : measurements) {
    if (known == nullptr || *known != each.setup)
      insert_keys(database, *(known = &each.setup), each.problem);
    execute(key, id_of(each.problem), each.problem);
    const auto put = [&, setup = id_of(each.setup)](SQLite::Statement& row, const auto&... values) {
      execute(row, run_id, setup, id_of(each.problem), std::string(to_string(each.purpose)),
              values...);
    };
    const auto& [config, hash, outcome, message] = each.subject;
    const Index count = std::ssize(each.samples);
    put(summary, config, hash, std::string(to_string(outcome)), message, count,
        outcome == Outcome::ok ? each.seconds : 0.0, each.spread,
        static_cast<int>(each.is_throttled));
    if (count > 0) put(raw, count, json_list(each.samples));
    if (const std::optional<NetworkRecord>& network = each.network) {
      put(whole, network->median_seconds, network->p99_seconds, network->first_seconds,
          network->peak_bytes, network->error.value_or(kNull), network->limit_seconds,
          insert_steps(database, *network->steps), json_list(network->step_seconds),
          json_list(network->least_seconds));
    }
  }
}

}  // namespace hone::internal
