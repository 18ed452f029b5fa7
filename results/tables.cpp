#include "results/tables.hpp"

#include "kernels/core/text.hpp"

namespace hone::internal {
namespace {

std::string merge_query(const MergeRule& rule, SQLite::Database& database) {
  const std::vector<std::string> columns = columns_of(database, rule.table);
  const std::string start = fmt::format("INSERT INTO {} VALUES ({}) ON CONFLICT", rule.table,
                                        join(std::vector<std::string>(columns.size(), "?"), ", "));
  if (rule.order == nullptr) return start + " DO NOTHING";
  return fmt::format("{} DO UPDATE SET ({}) = (excluded.{}) WHERE ({}) > ({})", start,
                     join(columns, ", "), join(columns, ", excluded."),
                     fmt::format(fmt::runtime(rule.order), "excluded"),
                     fmt::format(fmt::runtime(rule.order), rule.table));
}

}  // namespace

Index copy_row(const SQLite::Statement& row, SQLite::Statement& target) {
  target.reset();
  for (int i = 0; i < row.getColumnCount(); ++i) {
    const SQLite::Column value = row.getColumn(i);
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
  return target.exec();
}

// Rows pass between two connections, since an attached file can't be let go within a transaction,
// and a merge of any number of files is one.
Index merge_rows(const MergeRule& rule, SQLite::Database& from, const std::string& source,
                 SQLite::Database& into) {
  SQLite::Statement target(into, merge_query(rule, into));
  Index changed = 0;
  for (SQLite::Statement row(from, "SELECT * FROM " + source); row.executeStep();) {
    changed += copy_row(row, target);
  }
  return changed;
}

void merge_tables(SQLite::Database& from, SQLite::Database& into, ChoiceMerger& choices,
                  RowCounts& changed) {
  for (const MergeRule& rule : kMergeRules) {
    const std::string_view table = rule.table;
    if (table == "choices" || table == "rivals" || !from.tableExists(rule.table)) continue;
    const Index rows = merge_rows(rule, from, rule.table, into);
    if (rule.count != nullptr) changed.*rule.count += rows;
  }
  choices.add(from);
}

}  // namespace hone::internal
