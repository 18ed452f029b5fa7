// The choices of one database, read once into memory. This is all of the database that an app
// links. It is immutable, so threads may share it.
#pragma once

#include <cstddef>
#include <functional>
#include <span>
#include <string>
#include <vector>

#include "results/records.hpp"

struct sqlite3;

namespace hone::internal {

class Choices {
 public:
  struct Row {
    Id problem = 0;
    std::size_t setup = 0;  // Its place in setups().
    Choice choice;
  };

  // Each takes an export or a tuning database, writes nothing, and keeps neither the file nor the
  // bytes. A file that is missing, damaged, foreign or of a newer format gives Code::bad_input.
  static Result<Choices> open(const std::string& path);
  static Result<Choices> from_memory(std::span<const std::byte> bytes);

  // From a connection to a file that has passed check_file().
  static Result<Choices> read(sqlite3* connection);

  const std::vector<Setup>& setups() const { return setups_; }
  const Setup& setup_of(const Row& row) const { return setups_[row.setup]; }

  std::span<const Row> rows() const { return rows_; }
  std::span<const Row> rows_of(std::string_view problem_key) const;

  // Adds the rows of `later`, which replace those of the same problem and setup.
  void overlay(const Choices& later);

  void keep_if(const std::function<bool(const Setup&, const Choice&)>& is_kept);

 private:
  std::vector<Setup> setups_;
  std::vector<Row> rows_;  // By rising `problem`.
};

}  // namespace hone::internal
