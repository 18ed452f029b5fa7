#include "results/choices.hpp"

#include <algorithm>
#include <cmath>
#include <map>

#include "results/format.hpp"
#include "results/problem_index.hpp"

namespace hone::internal {
namespace {

Result<Choices> checked_read(const Result<Connection>& connection, const std::string& place) {
  HONE_TRY((connection ? check_file(connection->get()) : connection.status()).at(place));
  Result<Choices> choices = Choices::read(connection->get());
  if (!choices) return choices.status().at(place);
  return choices;
}

}  // namespace

Result<Choices> Choices::open(const std::string& path) {
  return checked_read(connect_to_file(path), path);
}

Result<Choices> Choices::from_memory(std::span<const std::byte> bytes) {
  return checked_read(connect_to_memory(bytes), "the database in memory");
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
      [&](Columns row) {
        setup_ids.push_back(row.integer(1));
        choices.rows_.push_back(
            {row.integer(0), 0,
             Choice{row.text(2), row.text(3), row.text(4), row.real(5), row.real(6),
                    Gain{row.real(7), row.real(8), row.real(9)}, row.integer(10)}});
        return Status{};
      }));
  HONE_TRY(for_each_row(connection,
                        "SELECT setups.id, backend, name, traits, driver, threads, cores"
                        " FROM setups JOIN models ON models.id = model ORDER BY setups.id",
                        [&](Columns row) {
                          const Result<Backend> backend = parse_backend(row.text(1));
                          if (!backend) return Status{};  // One that a later hone added.
                          places[row.integer(0)] = choices.setups_.size();
                          choices.setups_.push_back(
                              Setup::from_row({*backend, row.text(2), row.text(3), row.text(4),
                                               static_cast<int>(row.integer(5)), row.text(6)}));
                          return Status{};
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

std::vector<Choices::Match> Choices::nearest(const Problem& problem,
                                             std::span<const std::optional<double>> setup_distances,
                                             std::size_t count) const {
  // An index refers to its operator, and a user's may not last.
  if (problem.user() != nullptr) {
    return ProblemIndex(problem.op(), rows_).nearest(problem.key(), setup_distances, count);
  }
  std::unique_lock lock(indexes_->mutex);
  std::shared_ptr<const ProblemIndex>& index =
      indexes_->by_operator[std::string(problem.op().name)];
  if (index == nullptr) index = std::make_shared<ProblemIndex>(problem.op(), rows_);
  lock.unlock();
  return index->nearest(problem.key(), setup_distances, count);
}

std::span<const Choices::Row> Choices::rows_of(std::string_view problem_key) const {
  const auto found = std::ranges::equal_range(rows_, id_of(problem_key), {}, &Row::problem);
  return {found.begin(), found.end()};
}

void Choices::overlay(const Choices& later) {
  keep_if([&](const Setup& setup, const Choice& choice) {
    return std::ranges::none_of(later.rows_of(choice.problem),
                                [&](const Row& row) { return later.setup_of(row) == setup; });
  });
  for (const Row& row : later.rows_) {
    rows_.push_back({row.problem, setups_.size() + row.setup, row.choice});
  }
  setups_.insert(setups_.end(), later.setups_.begin(), later.setups_.end());
  std::ranges::stable_sort(rows_, {}, &Row::problem);
}

void Choices::keep_if(const std::function<bool(const Setup&, const Choice&)>& is_kept) {
  indexes_ = std::make_shared<Indexes>();
  std::erase_if(rows_, [&](const Row& row) { return !is_kept(setup_of(row), row.choice); });
}

}  // namespace hone::internal
