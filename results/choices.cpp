#include "results/choices.hpp"

#include <sqlite3.h>

#include <algorithm>
#include <cmath>
#include <map>

#include "results/format.hpp"

namespace hone::internal {
namespace {

using Connection = std::unique_ptr<sqlite3, SqliteCloser>;

// An app would rather start with defaults than wait long for a writer.
constexpr int kAppBusyMilliseconds = 2000;

// The header's byte that is 2 while the file has a write-ahead log.
constexpr std::size_t kWriteVersionOffset = 18;

Result<Connection> connect(const std::string& name, int flags) {
  sqlite3* raw = nullptr;
  const int code = sqlite3_open_v2(name.c_str(), &raw, flags | SQLITE_OPEN_NOMUTEX, nullptr);
  Connection connection(raw);
  if (code != SQLITE_OK) return sqlite_error(raw);
  sqlite3_busy_timeout(raw, kAppBusyMilliseconds);
  return connection;
}

Result<Choices> checked_read(sqlite3* connection) {
  HONE_TRY(check_file(connection));
  return Choices::read(connection);
}

std::string text_at(sqlite3_stmt* row, int column) {
  const auto* text = reinterpret_cast<const char*>(sqlite3_column_text(row, column));
  return text != nullptr ? std::string(text, sqlite3_column_bytes(row, column)) : std::string();
}

template <typename Visit>
Status for_each_row(sqlite3* connection, const char* query, Visit visit) {
  sqlite3_stmt* raw = nullptr;
  sqlite3_prepare_v2(connection, query, -1, &raw, nullptr);
  const std::unique_ptr<sqlite3_stmt, SqliteCloser> statement(raw);
  int code = SQLITE_ERROR;
  while (raw != nullptr && (code = sqlite3_step(raw)) == SQLITE_ROW) visit(raw);
  return code == SQLITE_DONE ? Status{} : sqlite_error(connection);
}

}  // namespace

Result<Choices> Choices::open(const std::string& path) {
  Result<Connection> connection = connect(literal_path(path), SQLITE_OPEN_READONLY);
  if (!connection) return connection.status().at(path);
  Result<Choices> choices = checked_read(connection->get());
  if (!choices) return choices.status().at(path);
  return choices;
}

Result<Choices> Choices::from_memory(std::span<const std::byte> bytes) {
  const auto read_bytes = [&]() -> Result<Choices> {
    HONE_ASSIGN(const Connection connection, connect(":memory:", SQLITE_OPEN_READWRITE));
    // SQLite doesn't write to bytes that it is told are read-only.
    auto* data = reinterpret_cast<unsigned char*>(const_cast<std::byte*>(bytes.data()));
    if (sqlite3_deserialize(connection.get(), "main", data, std::ssize(bytes), std::ssize(bytes),
                            SQLITE_DESERIALIZE_READONLY) != SQLITE_OK) {
      return sqlite_error(connection.get());
    }
    if (bytes.size() > kWriteVersionOffset && data[kWriteVersionOffset] == 2) {
      return bad_input("was copied while in use, and may lack rows; use `hone db export`");
    }
    return checked_read(connection.get());
  };
  Result<Choices> choices = read_bytes();
  if (!choices) return choices.status().at("the database in memory");
  return choices;
}

Result<Choices> Choices::read(sqlite3* connection) {
  Choices choices;
  std::map<Id, std::size_t> places;
  // Setups are never removed while a choice names them, so those read later cover the choices.
  std::vector<Id> setup_ids;
  HONE_TRY(for_each_row(
      connection,
      "SELECT problem, setup, key, config, source_hash, seconds, default_seconds, gain, gain_low,"
      " gain_high, confirmed_at FROM choices CROSS JOIN problems ON problems.id = problem"
      " ORDER BY problem, setup",
      [&](sqlite3_stmt* row) {
        const auto real = [&](int column) { return sqlite3_column_double(row, column); };
        setup_ids.push_back(sqlite3_column_int64(row, 1));
        choices.rows_.push_back(
            {sqlite3_column_int64(row, 0), 0,
             Choice{text_at(row, 2), text_at(row, 3), text_at(row, 4), real(5), real(6),
                    Gain{real(7), real(8), real(9)}, sqlite3_column_int64(row, 10)}});
      }));
  HONE_TRY(for_each_row(connection,
                        "SELECT setups.id, backend, name, traits, driver, threads, cores"
                        " FROM setups JOIN models ON models.id = model ORDER BY setups.id",
                        [&](sqlite3_stmt* row) {
                          const Result<Backend> backend = parse_backend(text_at(row, 1));
                          if (!backend) return;  // One that a later hone added.
                          places[sqlite3_column_int64(row, 0)] = choices.setups_.size();
                          choices.setups_.push_back({*backend, text_at(row, 2), text_at(row, 3),
                                                     text_at(row, 4), sqlite3_column_int(row, 5),
                                                     text_at(row, 6)});
                        }));
  for (std::size_t i = 0; i < setup_ids.size(); ++i) {
    const auto place = places.find(setup_ids[i]);
    choices.rows_[i].setup = place != places.end() ? place->second : choices.setups_.size();
  }
  std::erase_if(choices.rows_, [&](const Row& row) { return row.setup == choices.setups_.size(); });
  const auto is_sound = [](const Row& row) {
    return row.problem == id_of(row.choice.problem) && std::isfinite(row.choice.seconds) &&
           row.choice.seconds > 0;
  };
  if (!std::ranges::all_of(choices.rows_, is_sound) ||
      !std::ranges::is_sorted(choices.rows_, {}, &Row::problem)) {
    return bad_input("is damaged (a choice doesn't match its problem, or has no time)");
  }
  return choices;
}

std::span<const Choices::Row> Choices::rows_of(std::string_view problem_key) const {
  const auto found = std::ranges::equal_range(rows_, id_of(problem_key), {}, &Row::problem);
  return {found.begin(), found.end()};
}

void Choices::keep_if(const std::function<bool(const Setup&, const Choice&)>& is_kept) {
  std::erase_if(rows_, [&](const Row& row) { return !is_kept(setup_of(row), row.choice); });
}

}  // namespace hone::internal
