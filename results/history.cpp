// The operations of the store on benchmark runs.
#include "results/history.hpp"

#include <SQLiteCpp/VariadicBind.h>

#include <algorithm>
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

class HistoryReader {
 public:
  explicit HistoryReader(SQLite::Database& database) : database_(database) {}

  Result<History> read() {
    HONE_TRY(read_setups());
    for (SQLite::Statement row(database_, "SELECT id, key FROM problems"); row.executeStep();) {
      problems_[row.getColumn(0).getInt64()] = row.getColumn(1).getString();
    }
    for (SQLite::Statement row(database_, kRuns + std::string("ORDER BY started_at, id"));
         row.executeStep();) {
      history_.runs.push_back(run_in(row));
    }
    SQLite::Statement row(database_,
                          "SELECT setup, problem, purpose, config, source_hash, outcome, message,"
                          " seconds, spread, throttled, acceptances.run IS NOT NULL"
                          " FROM measurements LEFT JOIN acceptances"
                          " USING (run, setup, problem, purpose) WHERE measurements.run = ?");
    for (const Run& run : history_.runs) {
      auto& places = places_[{run.unit, run.mode}];
      for (row.reset(), row.bind(1, id_of(run)); row.executeStep();)
        HONE_TRY(add(run, row, places));
    }
    return std::move(history_);
  }

 private:
  // The place of each series of one unit and mode, by its device, problem and purpose.
  using Places = std::map<std::tuple<Id, Id, Purpose>, std::size_t>;

  Status read_setups() {
    for (SQLite::Statement row(database_,
                               "SELECT setups.id, backend, name, traits, driver, threads, cores"
                               " FROM setups JOIN models ON models.id = model");
         row.executeStep();) {
      const auto text = [&](int column) { return row.getColumn(column).getString(); };
      HONE_ASSIGN(const Backend backend, parse_backend(text(1)));
      Setup setup{backend, text(2), text(3), text(4), row.getColumn(5).getInt(), text(6)};
      history_.setups[row.getColumn(0).getInt64()] = setup;
      setup.driver.clear();
      devices_[row.getColumn(0).getInt64()] = id_of(setup);
    }
    return {};
  }

  Status add(const Run& run, const SQLite::Statement& row, Places& places) {
    const auto text = [&](int column) { return row.getColumn(column).getString(); };
    const auto setup = history_.setups.find(row.getColumn(0).getInt64());
    const auto problem = problems_.find(row.getColumn(1).getInt64());
    if (setup == history_.setups.end() || problem == problems_.end()) {
      return bad_input("is damaged (a measurement has no device or problem)");
    }
    const Purpose purpose = parse_purpose(text(2));
    const auto [place, is_new] = places.try_emplace(
        {devices_[setup->first], problem->first, purpose}, history_.series.size());
    if (is_new) history_.series.push_back({problem->second, purpose});
    std::vector<Point>& points = history_.series[place->second].points;
    MeasuredConfig subject{text(3), text(4), parse_outcome(text(5)), text(6)};
    const MeasuredConfig* kept = !is_new && *points.back().subject == subject
                                     ? points.back().subject
                                     : &*history_.subjects.insert(std::move(subject)).first;
    points.push_back({&run, &setup->second, kept, row.getColumn(7).getDouble(),
                      row.getColumn(8).getDouble(), row.getColumn(9).getInt() != 0,
                      row.getColumn(10).getInt() != 0});
    return {};
  }

  SQLite::Database& database_;
  History history_;
  std::unordered_map<Id, std::string> problems_;
  std::unordered_map<Id, Id> devices_;  // For each setup, its identity without the driver.
  std::map<std::pair<std::string, std::string>, Places> places_;
};

}  // namespace

bool is_same_device(const Setup& a, const Setup& b) {
  return std::tie(a.backend, a.name, a.traits, a.threads, a.cores) ==
         std::tie(b.backend, b.name, b.traits, b.threads, b.cores);
}

Result<History> Store::history() {
  return guarded(path_, [&]() -> Result<History> {
    if (!database_->tableExists("runs")) return History{};
    const SQLite::Transaction one_moment(*database_);
    Result<History> history = HistoryReader(*database_).read();
    if (!history) return history.status().at(path_);
    return history;
  });
}

Status Store::record(const Run& run, std::span<const Measurement> measurements) {
  return guarded(path_, [&] {
    WriteTransaction transaction(*database_);
    insert(*database_, run);
    for (const Measurement& measurement : measurements) insert(*database_, run, measurement);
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

Status Store::accept(std::span<const std::pair<const Series*, const Point*>> points) {
  return guarded(path_, [&] {
    WriteTransaction transaction(*database_);
    for (const auto& [series, point] : points) {
      SQLite::Statement row(*database_, "INSERT OR IGNORE INTO acceptances VALUES (?, ?, ?, ?)");
      SQLite::bind(row, id_of(*point->run), id_of(*point->setup), id_of(series->problem),
                   std::string(to_string(series->purpose)));
      row.exec();
    }
    transaction.commit();
    return Status{};
  });
}

}  // namespace hone::internal
