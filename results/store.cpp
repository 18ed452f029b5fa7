#include "results/store.hpp"

#include <SQLiteCpp/VariadicBind.h>
#include <sqlite3.h>

#include "results/rivals.hpp"
#include "results/rows.hpp"
#include "results/schema.hpp"

namespace hone::internal {
namespace {

bool is_empty(SQLite::Database& database) {
  const Result<std::string> start = file_bytes(database.getHandle(), 1);
  return start.ok() && start->empty();
}

}  // namespace

Store::Store(std::string path, std::unique_ptr<SQLite::Database> database, Access access)
    : path_(std::move(path)), database_(std::move(database)), access_(access) {}

Store::Store(Store&& other) noexcept = default;

Store::~Store() {
  if (database_ == nullptr || access_ == Access::read) return;
  // This fails while another process has the log open, and then that one does it.
  sqlite3_busy_timeout(database_->getHandle(), 0);
  database_->tryExec("PRAGMA journal_mode = DELETE");
}

Result<Store> Store::open(const std::string& path, Access access) {
  return guarded(path, [&]() -> Result<Store> {
    const int flags = access == Access::read    ? flags_to_read(path)
                      : access == Access::write ? SQLITE_OPEN_READWRITE
                                                : SQLITE_OPEN_READWRITE | SQLITE_OPEN_CREATE;
    auto database =
        std::make_unique<SQLite::Database>(literal_path(path).c_str(), flags, kBusyMilliseconds);
    if (access != Access::create || !is_empty(*database)) {
      // Checking rolls back a creation that was cut short, which leaves the file empty.
      const Status checked = check_file(database->getHandle());
      if (access != Access::create || !is_empty(*database)) HONE_TRY(checked.at(path));
    }
    if (access != Access::read) {
      if (is_package(database->getHandle())) {
        return bad_input("{}: is a package, which is sealed; write to a database, and pack again",
                         path);
      }
      if (sqlite3_db_readonly(database->getHandle(), "main") != 0) {
        return sqlite_error(SQLITE_READONLY, "").at(path);
      }
      migrate(*database);
    }
    return Store(path, std::move(database), access);
  });
}

// This must come after the seal has gone, as it changes the header. It can lose a race with another
// process, which costs only speed until the next try.
void Store::use_log() {
  has_log_ = has_log_ || database_->tryExec(
                             "PRAGMA journal_mode = WAL; PRAGMA synchronous = NORMAL") == SQLITE_OK;
}

Result<Choices> Store::choices() {
  Result<Choices> choices = Choices::read(database_->getHandle());
  if (!choices) return choices.status().at(path_);
  return choices;
}

Result<RowCounts> Store::counts() {
  return guarded(path_, [&]() -> Result<RowCounts> {
    return RowCounts{database_->execAndGet("SELECT count(*) FROM choices").getInt64(),
                     database_->execAndGet("SELECT count(*) FROM trials").getInt64()};
  });
}

Result<std::vector<Trial>> Store::trials(const Setup& setup, const std::string& problem) {
  return guarded(path_, [&]() -> Result<std::vector<Trial>> {
    SQLite::Statement row(*database_,
                          "SELECT config, source_hash, strategy, outcome, message, samples,"
                          " prepare_seconds, tried_at FROM trials WHERE problem = ? AND setup = ?"
                          " ORDER BY tried_at, id");
    SQLite::bind(row, id_of(problem), id_of(setup));
    std::vector<Trial> trials;
    while (row.executeStep()) {
      const auto text = [&](int column) { return row.getColumn(column).getString(); };
      trials.push_back({text(0), text(1), text(2), parse_outcome(text(3)), text(4),
                        parse_json_list(row.getColumn(5).getText()), row.getColumn(6).getDouble(),
                        row.getColumn(7).getInt64()});
    }
    return trials;
  });
}

Result<std::vector<BestTrial>> Store::best_trials(const Setup& setup, const std::string& problem) {
  return guarded(path_, [&]() -> Result<std::vector<BestTrial>> {
    SQLite::Statement row(*database_,
                          "SELECT config, source_hash, seconds, outcome, message FROM trials"
                          " WHERE problem = ? AND setup = ? ORDER BY tried_at DESC");
    SQLite::bind(row, id_of(problem), id_of(setup));
    std::map<std::string, std::string> newest;
    std::map<std::string, double> best;
    while (row.executeStep()) {
      if (is_machine_fault(parse_outcome(row.getColumn(3).getText()), row.getColumn(4).getText())) {
        continue;
      }
      const std::string config = row.getColumn(0).getString();
      const std::string hash = row.getColumn(1).getString();
      if (newest.try_emplace(config.substr(0, config.find(' ')), hash).first->second != hash)
        continue;
      const double seconds = row.getColumn(2).getDouble();
      double& least = best[config];
      if (least == 0 || (seconds > 0 && seconds < least)) least = seconds;
    }
    std::vector<BestTrial> trials;
    trials.reserve(best.size());
    for (const auto& [config, seconds] : best) trials.push_back({config, seconds});
    return trials;
  });
}

Result<bool> Store::has_failed_trials(const Setup& setup, const std::string& problem) {
  return guarded(path_, [&]() -> Result<bool> {
    SQLite::Statement row(
        *database_, "SELECT 1 FROM trials WHERE problem = ? AND setup = ? AND outcome != 'ok'");
    SQLite::bind(row, id_of(problem), id_of(setup));
    return row.executeStep();
  });
}

Status Store::add(const Setup& setup, const std::string& problem, std::span<const Trial> trials) {
  return guarded(path_, [&] {
    WriteTransaction transaction(*database_);
    insert(*database_, setup, problem, trials);
    transaction.commit();
    use_log();
    return Status{};
  });
}

Result<std::optional<Search>> Store::search(const Setup& setup, const std::string& problem,
                                            const std::string& strategy) {
  return guarded(path_, [&]() -> Result<std::optional<Search>> {
    SQLite::Statement row(
        *database_,
        "SELECT space_hash, ifnull(trial_limit, ?), ifnull(budget_seconds, ?),"
        " ended_at FROM searches WHERE problem = ? AND setup = ? AND strategy = ?");
    SQLite::bind(row, Search::kNoLimit, Search::kNoBudget, id_of(problem), id_of(setup), strategy);
    if (!row.executeStep()) return std::optional<Search>();
    return std::optional(Search{strategy, row.getColumn(0).getString(), row.getColumn(1).getInt64(),
                                row.getColumn(2).getDouble(), row.getColumn(3).getInt64()});
  });
}

Status Store::add_search(const Setup& setup, const std::string& problem, const Search& search) {
  return guarded(path_, [&] {
    WriteTransaction transaction(*database_);
    insert(*database_, setup, problem, search);
    transaction.commit();
    return Status{};
  });
}

Status Store::choose(const Setup& setup, const Choice& choice,
                     const std::optional<Search>& search) {
  return guarded(path_, [&] {
    WriteTransaction transaction(*database_);
    retire_choices(*database_, id_of(choice.problem), id_of(setup));
    insert(*database_, setup, choice);
    if (search) insert(*database_, setup, choice.problem, *search);
    transaction.commit();
    return Status{};
  });
}

Status Store::drop_choice(const Setup& setup, const std::string& problem) {
  return guarded(path_, [&] {
    WriteTransaction transaction(*database_);
    retire_choices(*database_, id_of(problem), id_of(setup));
    execute(*database_, "DELETE FROM choices WHERE problem = ? AND setup = ?", id_of(problem),
            id_of(setup));
    transaction.commit();
    return Status{};
  });
}

}  // namespace hone::internal
