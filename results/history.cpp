// The operations of the store on benchmark runs.
#include "results/history.hpp"

#include <SQLiteCpp/VariadicBind.h>
#include <sqlite3.h>

#include <algorithm>
#include <array>
#include <tuple>
#include <unordered_map>

#include "results/rows.hpp"
#include "results/store.hpp"

namespace hone::internal {
namespace {

constexpr const char* kRuns =
    "SELECT unit, started_at, label, state, message, commit_id, compiler, mode, options, governor,"
    " clocks, celsius, waiting, retaken FROM runs ";

Run run_in(const SQLite::Statement& row) {
  const auto text = [&](int column) { return row.getColumn(column).getString(); };
  Run run{text(0), row.getColumn(1).getInt64(),
          text(2), parse_run_state(text(3)),
          text(4), text(5),
          text(6), text(7),
          text(8), text(9),
          text(10)};
  if (!row.isColumnNull(11)) run.celsius = row.getColumn(11).getDouble();
  run.waiting = row.getColumn(12).getDouble();
  run.retaken = row.getColumn(13).getInt64();
  return run;
}

// The condition is that of the index `long_histories`, word for word, so that SQLite uses it.
constexpr const char* kPoints =
    "SELECT setup, problem, purpose, config, source_hash, outcome, message, seconds, spread,"
    " throttled FROM measurements {} WHERE run = ?";
constexpr const char* kHasLongHistory =
    " AND (config GLOB 'steps *' OR purpose NOT IN ('tuned', 'default'))";

class HistoryReader {
 public:
  HistoryReader(SQLite::Database& database, const HistoryScope& scope)
      : database_(database), scope_(scope) {}

  Result<History> read() {
    HONE_TRY(read_setups());
    for (SQLite::Statement row(database_, "SELECT id, key FROM problems"); row.executeStep();) {
      problems_[row.getColumn(0).getInt64()] = row.getColumn(1).getString();
    }
    for (SQLite::Statement row(database_, "SELECT * FROM acceptances"); row.executeStep();) {
      accepted_[row.getColumn(0).getInt64()].emplace(row.getColumn(1).getInt64(),
                                                     row.getColumn(2).getInt64(),
                                                     parse_purpose(row.getColumn(3).getText()));
    }
    for (SQLite::Statement row(database_, kRuns + std::string("ORDER BY started_at, id"));
         row.executeStep();) {
      history_.runs.push_back(run_in(row));
    }
    std::map<std::pair<std::string_view, std::string_view>, std::vector<const Run*>> groups;
    for (const Run& run : history_.runs) {
      if (!scope_.units.empty() && std::ranges::count(scope_.units, run.unit) == 0) continue;
      groups[{run.unit, run.mode}].push_back(&run);
    }
    for (const auto& [key, runs] : groups)
      HONE_TRY(read_unit(runs, scope_.layer_points / groups.size()));
    return std::move(history_);
  }

 private:
  using Key = std::tuple<Id, Id, Purpose>;  // A setup or a device, a problem and a purpose.

  // What a row was found to be. Most runs repeat the rows of the one before, in the same order.
  struct Seen {
    Key key;
    const Setup* setup = nullptr;
    std::size_t series = 0;
  };

  Status read_setups() {
    for (SQLite::Statement row(database_,
                               "SELECT setups.id, backend, name, traits, driver, threads, cores"
                               " FROM setups JOIN models ON models.id = model");
         row.executeStep();) {
      const auto text = [&](int column) { return row.getColumn(column).getString(); };
      HONE_ASSIGN(const Backend backend, parse_backend(text(1)));
      Setup setup =
          Setup::from_row({backend, text(2), text(3), text(4), row.getColumn(5).getInt(), text(6)});
      history_.setups[row.getColumn(0).getInt64()] = setup;
      setup.driver.clear();
      devices_[row.getColumn(0).getInt64()] = id_of(setup);
    }
    return {};
  }

  // Whether the layers of each run are read.
  std::vector<bool> with_layers(const std::vector<const Run*>& runs, std::size_t room) {
    SQLite::Statement count(database_, "SELECT count(*) FROM measurements WHERE run = ?");
    std::size_t sampled = 0;
    std::size_t points = 1;
    for (auto run = runs.rbegin(); run != runs.rend() && sampled < 4; ++run) {
      if ((*run)->state != RunState::finished) continue;
      count.reset();
      count.bind(1, id_of(**run));
      count.executeStep();
      points += count.getColumn(0).getInt64();
      ++sampled;
    }
    std::vector<bool> whole(runs.size());
    std::size_t left = std::max(room * sampled / points, kLeastLayerRuns);
    for (std::size_t i = runs.size(); i-- > 0;) {
      if (std::ranges::count(scope_.labels, runs[i]->label) > 0) {
        left = std::max(left, kLeastLayerRuns);
      }
      whole[i] = left > 0;
      if (left > 0 && runs[i]->state == RunState::finished) --left;
    }
    return whole;
  }

  // The runs of one unit in one mode.
  Status read_unit(const std::vector<const Run*>& runs, std::size_t room) {
    const bool has_index = database_.tableExists("network_measurements");
    const std::array<std::string, 2> queries{
        fmt::format(kPoints, has_index ? "INDEXED BY long_histories" : "") + kHasLongHistory,
        fmt::format(kPoints, "")};
    std::array<std::unique_ptr<sqlite3_stmt, SqliteCloser>, 2> statements;
    for (const std::size_t i : {0, 1}) {
      sqlite3_stmt* raw = nullptr;
      sqlite3_prepare_v2(database_.getHandle(), queries[i].c_str(), -1, &raw, nullptr);
      if (raw == nullptr) return sqlite_error(database_.getHandle());
      statements[i].reset(raw);
    }
    places_.clear();
    seen_.clear();
    const std::vector<bool> whole = with_layers(runs, room);
    for (std::size_t i = 0; i < runs.size(); ++i) {
      sqlite3_stmt* const row = statements[whole[i] ? 1 : 0].get();
      const Id id = id_of(*runs[i]);
      const std::set<Key>& accepted = accepted_[id];
      sqlite3_reset(row);
      sqlite3_bind_int64(row, 1, id);
      int code = SQLITE_OK;
      for (std::size_t number = 0; (code = sqlite3_step(row)) == SQLITE_ROW; ++number) {
        if (!add(*runs[i], row, number, accepted)) {
          return bad_input("is damaged (a measurement has no device or problem)");
        }
      }
      if (code != SQLITE_DONE) return sqlite_error(database_.getHandle());
    }
    return {};
  }

  bool identify(const Key& key, Seen& seen) {
    const auto& [setup_id, problem_id, purpose] = key;
    const auto setup = history_.setups.find(setup_id);
    const auto problem = problems_.find(problem_id);
    if (setup == history_.setups.end() || problem == problems_.end()) return false;
    const auto [place, is_new] =
        places_.try_emplace({devices_[setup_id], problem_id, purpose}, history_.series.size());
    if (is_new) history_.series.push_back({problem->second, purpose});
    seen = {key, &setup->second, place->second};
    return true;
  }

  // A fleet's year has millions of rows, so this copies no text that it has seen.
  bool add(const Run& run, sqlite3_stmt* row, std::size_t number, const std::set<Key>& accepted) {
    const auto text = [row](int column) {
      sqlite3_value* const value = sqlite3_column_value(row, column);
      const auto* const start = static_cast<const char*>(sqlite3_value_blob(value));
      return std::string_view(start, sqlite3_value_bytes(value));
    };
    const Key key{sqlite3_column_int64(row, 0), sqlite3_column_int64(row, 1),
                  parse_purpose(text(2))};
    if (number == seen_.size()) seen_.emplace_back();
    Seen& seen = seen_[number];
    if ((seen.setup == nullptr || seen.key != key) && !identify(key, seen)) return false;
    std::vector<Point>& points = history_.series[seen.series].points;
    const std::tuple fields{text(3), text(4), parse_outcome(text(5)), text(6)};
    const MeasuredConfig* subject = points.empty() ? nullptr : points.back().subject;
    if (subject == nullptr || fields != std::tie(subject->config, subject->source_hash,
                                                 subject->outcome, subject->message)) {
      const auto& [config, hash, outcome, message] = fields;
      subject =
          &*history_.subjects
                .insert({std::string(config), std::string(hash), outcome, std::string(message)})
                .first;
    }
    points.push_back({&run, seen.setup, subject, sqlite3_column_double(row, 7),
                      sqlite3_column_double(row, 8), sqlite3_column_int(row, 9) != 0,
                      accepted.contains(key)});
    return true;
  }

  SQLite::Database& database_;
  const HistoryScope& scope_;
  History history_;
  std::unordered_map<Id, std::string> problems_;
  std::unordered_map<Id, Id> devices_;  // For each setup, its identity without the driver.
  std::unordered_map<Id, std::set<Key>> accepted_;  // By run.

  // Of the unit in hand.
  std::map<Key, std::size_t> places_;  // Of its series.
  std::vector<Seen> seen_;
};

std::vector<MeasuredStep> steps_in(SQLite::Database& database, Id set) {
  std::vector<MeasuredStep> steps;
  SQLite::Statement step(database,
                         "SELECT problem, count, config, source_hash FROM step_sets WHERE id = ?");
  for (step.bind(1, set); step.executeStep();) {
    steps.push_back({step.getColumn(0).getString(), step.getColumn(1).getInt64(),
                     step.getColumn(2).getString(), step.getColumn(3).getString()});
  }
  SQLite::Statement node(database, "SELECT place, name FROM step_nodes WHERE step_set = ?");
  for (node.bind(1, set); node.executeStep();) {
    const std::size_t place = node.getColumn(0).getUInt();
    if (place < steps.size()) steps[place].nodes.push_back(node.getColumn(1).getString());
  }
  return steps;
}

void bind_key(SQLite::Statement& statement, const SeriesPoint& where) {
  const auto& [series, point] = where;
  statement.reset();
  SQLite::bind(statement, id_of(*point->run), id_of(*point->setup), id_of(series->problem),
               std::string(to_string(series->purpose)));
}

}  // namespace

bool is_same_device(const Setup& a, const Setup& b) {
  return std::tie(a.backend, a.name, a.traits, a.threads, a.cores) ==
         std::tie(b.backend, b.name, b.traits, b.threads, b.cores);
}

Result<History> Store::history(const HistoryScope& scope) {
  return guarded(path_, [&]() -> Result<History> {
    if (!database_->tableExists("runs")) return History{};
    const SQLite::Transaction one_moment(*database_);
    Result<History> history = HistoryReader(*database_, scope).read();
    if (!history) return history.status().at(path_);
    return history;
  });
}

Result<std::vector<std::optional<NetworkRecord>>> Store::network_records(
    std::span<const SeriesPoint> points) {
  return guarded(path_, [&]() -> Result<std::vector<std::optional<NetworkRecord>>> {
    std::vector<std::optional<NetworkRecord>> records(points.size());
    if (!database_->tableExists("network_measurements")) return records;
    const SQLite::Transaction one_moment(*database_);
    std::map<Id, std::shared_ptr<const std::vector<MeasuredStep>>> sets;
    SQLite::Statement row(*database_,
                          "SELECT median_seconds, p99_seconds, first_seconds, peak_bytes, error,"
                          " limit_seconds, step_set, step_seconds, least_seconds"
                          " FROM network_measurements"
                          " WHERE (run, setup, problem, purpose) = (?, ?, ?, ?)");
    for (std::size_t i = 0; i < points.size(); ++i) {
      bind_key(row, points[i]);
      if (!row.executeStep()) continue;
      const auto real = [&](int column) { return row.getColumn(column).getDouble(); };
      const Id set = row.getColumn(6).getInt64();
      auto& steps = sets[set];
      if (!steps) steps = std::make_shared<std::vector<MeasuredStep>>(steps_in(*database_, set));
      NetworkRecord record{real(0),
                           real(1),
                           real(2),
                           row.getColumn(3).getInt64(),
                           row.isColumnNull(4) ? std::nullopt : std::optional(real(4)),
                           real(5),
                           steps,
                           parse_json_list(row.getColumn(7).getText()),
                           parse_json_list(row.getColumn(8).getText())};
      record.step_seconds.resize(steps->size());
      record.least_seconds.resize(steps->size());
      records[i] = std::move(record);
    }
    return records;
  });
}

Status Store::record(const Run& run, std::span<const Measurement> measurements) {
  return guarded(path_, [&] {
    WriteTransaction transaction(*database_);
    insert(*database_, run);
    insert(*database_, run, measurements);
    transaction.commit();
    use_log();
    return Status{};
  });
}

Status Store::end_run(const Run& run, RunState state, const std::string& message) {
  return guarded(path_, [&] {
    WriteTransaction transaction(*database_);
    SQLite::Statement row(*database_, kRuns + std::string("WHERE id = ?"));
    row.bind(1, id_of(run));
    Run stored = row.executeStep() ? run_in(row) : run;
    row.reset();
    if (stored.state != RunState::unfinished) return Status{};
    stored.state = state;
    stored.message = message;
    insert(*database_, stored);
    transaction.commit();
    return Status{};
  });
}

Status Store::accept(std::span<const SeriesPoint> points) {
  return guarded(path_, [&] {
    WriteTransaction transaction(*database_);
    SQLite::Statement row(*database_, "INSERT OR IGNORE INTO acceptances VALUES (?, ?, ?, ?)");
    for (const SeriesPoint& point : points) {
      bind_key(row, point);
      row.exec();
    }
    transaction.commit();
    return Status{};
  });
}

}  // namespace hone::internal
