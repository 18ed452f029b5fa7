// The choices of one database, read once into memory. This is all of the database that an app
// links. It is immutable, so threads may share it.
#pragma once

#include <cstddef>
#include <functional>
#include <map>
#include <memory>
#include <mutex>
#include <optional>
#include <span>
#include <string>
#include <vector>

#include "results/records.hpp"

struct sqlite3;

namespace hone::internal {

class Problem;
class ProblemIndex;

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

  struct Match {
    double distance;  // Of its problem and its setup together.
    std::size_t row;
    auto operator<=>(const Match&) const = default;
  };

  // The `count` rows that are most like `problem`, nearest first. Each of setups() adds its
  // distance, or with none is left out. The first call for an operator indexes its rows.
  std::vector<Match> nearest(const Problem& problem,
                             std::span<const std::optional<double>> setup_distances,
                             std::size_t count) const;

  void keep_if(const std::function<bool(const Setup&, const Choice&)>& is_kept);

 private:
  struct Indexes {
    std::mutex mutex;
    std::map<std::string, std::shared_ptr<const ProblemIndex>> by_operator;
  };

  std::shared_ptr<Indexes> indexes_ = std::make_shared<Indexes>();  // Anew when the rows change.
  std::vector<Setup> setups_;
  std::vector<Row> rows_;  // By rising `problem`.
};

}  // namespace hone::internal
