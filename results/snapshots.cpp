// The operations of the store on files that travel: exports, and what passes to and from a device.
#include <sqlite3.h>

#include <filesystem>

#include "kernels/core/text.hpp"
#include "results/schema.hpp"
#include "results/tables.hpp"

namespace hone::internal {
namespace {

// The bytes of a sealed database that `fill` has filled.
template <typename Fill>
Result<std::string> sealed(const std::string& place, int page_bytes, Fill fill) {
  return guarded(place, [&]() -> Result<std::string> {
    SQLite::Database memory(":memory:", SQLITE_OPEN_READWRITE);
    memory.exec(fmt::format("PRAGMA page_size = {}", page_bytes));
    migrate(memory);
    SQLite::Transaction transaction(memory);
    fill(memory);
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

}  // namespace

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
  return sealed("the export", 2048, [&](SQLite::Database& memory) {
    for (const Choices::Row& row : choices.rows())
      insert(memory, choices.setup_of(row), row.choice);
  });
}

Result<std::string> Store::excerpt(std::span<const std::string> problems) {
  std::vector<std::string> ids;
  for (const std::string& key : problems) ids.push_back(std::to_string(id_of(key)));
  return sealed(path_, 4096, [&](SQLite::Database& memory) {
    const SQLite::Transaction one_moment(*database_);
    for (const MergeRule& rule : kMergeRules) {
      std::string source = rule.table;
      if (source == "runs") break;
      if (source == "trials" || source == "searches") {
        source += fmt::format(" WHERE problem IN ({})", join(ids, ","));
      }
      merge_rows(rule, *database_, source, memory);
    }
  });
}

Status Store::watch_changes() {
  return guarded(path_, [&] {
    database_->exec("PRAGMA temp_store = MEMORY");
    for (const MergeRule& rule : std::span(kMergeRules).subspan(kKeyTables)) {
      database_->exec(
          fmt::format("CREATE TEMP TABLE new_{0} AS SELECT * FROM {0} WHERE false;"
                      "CREATE TEMP TRIGGER watch_{0} AFTER INSERT ON {0}"
                      " BEGIN INSERT INTO new_{0} VALUES (new.{1}); END",
                      rule.table, join(columns_of(*database_, rule.table), ", new.")));
    }
    database_->exec(
        "CREATE TEMP TABLE new_dropped (problem, setup, id);"
        "CREATE TEMP TRIGGER watch_dropped AFTER DELETE ON choices"
        " BEGIN INSERT INTO new_dropped VALUES (old.problem, old.setup, old.id); END");
    return Status{};
  });
}

Result<std::string> Store::take_changes() {
  return sealed(path_, 512, [&](SQLite::Database& memory) {
    const auto take = [&](const MergeRule& rule) {
      merge_rows(rule, *database_, fmt::format("new_{}", rule.table), memory);
      database_->exec(fmt::format("DELETE FROM new_{}", rule.table));
    };
    merge_rows(kMergeRules[0], *database_, "models", memory);
    merge_rows(kMergeRules[1], *database_, "setups", memory);
    merge_rows(kMergeRules[2], *database_,
               "problems WHERE id IN (SELECT problem FROM new_trials UNION"
               " SELECT problem FROM new_choices UNION SELECT problem FROM new_measurements)",
               memory);
    for (const MergeRule& rule : std::span(kMergeRules).subspan(kKeyTables)) take(rule);
    memory.exec("CREATE TABLE dropped (problem, setup, id)");
    take({"dropped"});
  });
}

Status Store::apply_changes(std::string bytes) {
  return guarded(path_, [&] {
    SQLite::Database memory(":memory:", SQLITE_OPEN_READWRITE);
    sqlite3_deserialize(memory.getHandle(), "main", reinterpret_cast<unsigned char*>(bytes.data()),
                        std::ssize(bytes), std::ssize(bytes), SQLITE_DESERIALIZE_READONLY);
    if (const Status checked = check_file(memory.getHandle()); !checked) {
      return failure("what the device sent {}", checked.message());
    }
    WriteTransaction transaction(*database_);
    RowCounts changed;
    merge_tables(memory, *database_, changed);
    for (SQLite::Statement row(memory, "SELECT * FROM dropped"); row.executeStep();) {
      SQLite::Statement removal(*database_,
                                "DELETE FROM choices WHERE (problem, setup, id) = (?, ?, ?)");
      for (const int i : {0, 1, 2}) removal.bind(i + 1, row.getColumn(i).getInt64());
      removal.exec();
    }
    transaction.commit();
    use_log();
    return Status{};
  });
}

}  // namespace hone::internal
