// The tables, as the steps that made them. A released step never changes.
#pragma once

#include <span>

namespace SQLite {
class Database;
}

namespace hone::internal {

// Step N takes a file from format N to N + 1, and an empty file has format 0. A step may add to
// what Choices reads but not change it, since an app can't migrate the file that it was given.
std::span<const char* const> schema_steps();

// What a package has beside those, in kPackageFormat. Its first table never changes.
extern const char* const kPackageTables;
extern const char* const kKernelTable;  // Only in one that holds code.

// Takes the steps that the file lacks, all or none. Throws what SQLiteCpp throws.
void migrate(SQLite::Database& database, std::span<const char* const> steps = schema_steps());

}  // namespace hone::internal
