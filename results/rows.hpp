// What the files of the store share: writing rows, and turning SQLiteCpp's exceptions into values.
#pragma once

#include <SQLiteCpp/Database.h>
#include <SQLiteCpp/Statement.h>
#include <SQLiteCpp/Transaction.h>
#include <SQLiteCpp/VariadicBind.h>

#include "results/format.hpp"
#include "results/run.hpp"

namespace hone::internal {

// Calls `work`, which gives a Status or a Result.
template <typename Work>
auto guarded(const std::string& path, Work work) -> decltype(work()) {
  try {
    return work();
  } catch (const SQLite::Exception& error) {
    return sqlite_error(error.getErrorCode(), error.what()).at(path);
  }
}

// Takes the write lock at once, so that it can wait its turn. A file that is written is no longer a
// snapshot.
class WriteTransaction : public SQLite::Transaction {
 public:
  explicit WriteTransaction(SQLite::Database& database)
      : Transaction(database, SQLite::TransactionBehavior::IMMEDIATE) {
    database.exec("DELETE FROM seal WHERE true");
  }
};

template <typename... Values>
void execute(SQLite::Statement& statement, const Values&... values) {
  statement.reset();
  SQLite::bind(statement, values...);
  statement.exec();
}

template <typename... Values>
void execute(SQLite::Database& database, const char* query, const Values&... values) {
  SQLite::Statement statement(database, query);
  execute(statement, values...);
}

std::vector<std::string> columns_of(SQLite::Database& database, const char* table);

std::vector<double> parse_json_list(const char* text);

Id id_of(const Setup& setup);
Id id_of(const Run& run);

// Each also adds the device class, the setup and the problem. A choice or a search replaces the
// standing one, and is dated after it whatever the clocks say, so that no merge brings that back.
void insert(SQLite::Database& database, const Setup& setup, Choice choice);
void insert(SQLite::Database& database, const Setup& setup, const std::string& problem,
            Search search);
void insert(SQLite::Database& database, const Setup& setup, const std::string& problem,
            std::span<const Trial> trials);

// Each replaces an earlier state of the same run or measurement.
void insert(SQLite::Database& database, const Run& run);
void insert(SQLite::Database& database, const Run& run, std::span<const Measurement> measurements);

}  // namespace hone::internal
