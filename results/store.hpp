// The whole database, for all but apps. Each call is one transaction, and any
// number of processes on one machine may use one file.
//
// While trials are being added, the file has a write-ahead log, so that a commit waits for no disk
// and blocks no reader. The last writer to leave folds the log back in: at rest it is one file.
#pragma once

#include <memory>
#include <optional>
#include <span>
#include <string>
#include <vector>

#include "results/choices.hpp"
#include "results/history.hpp"

namespace SQLite {
class Database;
}

namespace hone::internal {

struct Package;

struct PruneOptions {
  bool old_drivers =
      false;  // Also all rows of a problem that has a newer choice on another driver.
  bool all_trials = false;
  bool dry_run = false;
  std::vector<const Run*> runs;  // These go, with all that they measured.
};

// Two choices of different configs that met in a merge.
struct Conflict {
  Setup setup;
  Choice kept;
  Choice lost;
  std::string reason;  // That it lost.
};

struct RowCounts {
  Index choices = 0;
  Index trials = 0;
  Index runs = 0;
  std::vector<Conflict> conflicts;
};

// A config's best trial, among those of its variant's newest source. Faults of the machine don't
// count.
struct BestTrial {
  std::string config;
  double seconds = 0;  // Zero if it failed.
};

class Store {
 public:
  enum class Access {
    read,
    write,   // Migrates an older format.
    create,  // As `write`, and makes a file that is missing or empty.
  };

  // Errors name the path. A file that is refused is left as it was.
  static Result<Store> open(const std::string& path, Access access);

  Store(Store&& other) noexcept;
  Store& operator=(Store&&) = delete;
  ~Store();

  Result<Choices> choices();
  Result<RowCounts> counts();

  // Oldest first.
  Result<std::vector<Trial>> trials(const Setup& setup, const std::string& problem);
  Result<std::vector<BestTrial>> best_trials(const Setup& setup, const std::string& problem);
  Result<bool> has_failed_trials(const Setup& setup, const std::string& problem);
  Status add(const Setup& setup, const std::string& problem, std::span<const Trial> trials);

  Result<std::optional<Search>> search(const Setup& setup, const std::string& problem,
                                       const std::string& strategy);

  Status add_search(const Setup& setup, const std::string& problem, const Search& search);

  // Replaces the standing choice, and records the search that led to it if that has ended.
  Status choose(const Setup& setup, const Choice& choice, const std::optional<Search>& search = {});
  Status drop_choice(const Setup& setup, const std::string& problem);

  Result<History> history(const HistoryScope& scope = {});

  // One for each point. That of a layer, or of a network that failed, has none.
  Result<std::vector<std::optional<NetworkRecord>>> network_records(
      std::span<const SeriesPoint> points);

  // Adds the run and these measurements of it, or replaces their earlier state.
  Status record(const Run& run, std::span<const Measurement> measurements = {});

  // For a run that can't end itself. One that has ended is left as it is.
  Status end_run(const Run& run, RunState state, const std::string& message);
  Status accept(std::span<const SeriesPoint> points);

  // Adds the rows of other files to the one at `path`, which it makes if need be. rivals.hpp
  // says which of two choices stands. Gives how many rows were added or replaced.
  static Result<RowCounts> merge(const std::string& path, std::span<const std::string> inputs);

  // Removes the trials of a variant's source that a later source has superseded, and gives the
  // space back. Gives how many rows went.
  Result<RowCounts> prune(const PruneOptions& options);

  // The bytes of a sealed file of these choices alone. The same choices give the same bytes.
  static Result<std::string> snapshot(const Choices& choices);

  // Likewise of a package, whose weights it loads.
  static Result<std::string> pack(const Package& package);

  // What a remote device starts from, sealed: every choice, these problems' trials, and the
  // times of the last few runs that are like `run`.
  Result<std::string> excerpt(std::span<const std::string> problems, const Run* run = nullptr);

  // What it sends back. Once watching, take_changes() gives all that this store has written since
  // the last call, sealed, and apply_changes() does the same to another.
  Status watch_changes();
  Result<std::string> take_changes();
  Status apply_changes(std::string bytes);

  // Refuses a path at which a snapshot would replace anything but another of its kind.
  static Status check_replaceable(const std::string& path, bool by_package = false);

 private:
  Store(std::string path, std::unique_ptr<SQLite::Database> database, Access access);

  void use_log();

  std::string path_;
  std::unique_ptr<SQLite::Database> database_;
  Access access_;
  bool has_log_ = false;
};

}  // namespace hone::internal
