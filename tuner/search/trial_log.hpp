// What is known of one problem's configs on one setup under today's sources: the stored trials, and
// each new one, which it commits before anything else is done. A fault of the machine is
// never stored, and one that an older hone stored is passed over.
#pragma once

#include <map>
#include <string>
#include <vector>

#include "kernels/core/candidates.hpp"
#include "results/store.hpp"
#include "tuner/worker/tester.hpp"

namespace hone::internal {

// With fewer trials than this, a problem hasn't been tuned.
inline constexpr Index kLeastTrials = 5;

// A config within this factor of the best may be a finalist.
inline constexpr double kFinalistMargin = 1.25;

class TrialLog {
 public:
  struct Entry {
    Config config;
    double seconds = 0;  // The least of its trials. Infinite if it failed.
    Outcome outcome = Outcome::ok;
    std::string message;
    bool is_counted = false;  // As a trial of this strategy.
  };

  // Failures from before `retry_before` are forgotten, so that they are tried again. So are all
  // earlier failures of a problem on which nothing has worked, which hardly tell configs apart.
  TrialLog(Store& store, const Candidates& candidates, std::string strategy,
           Timestamp retry_before);

  // Reads what earlier runs, and other tuners meanwhile, have stored.
  Status read();
  Status record(const Config& config, Trial trial);

  const std::map<std::string, Entry>& entries() const { return entries_; }
  bool has_enough() const { return std::ssize(entries_) >= kLeastTrials; }
  const Entry* find(const Config& config) const;
  bool has_failed(const Config& config) const;

  // Those that work, fastest first.
  std::vector<const Entry*> ranking() const;

  // The least time that any config has had.
  double best() const { return best_; }

  const std::vector<Config>& retries() const { return retries_; }

  // Whether one has kept a config from being judged.
  bool had_machine_fault() const { return had_machine_fault_; }

  // How many configs this strategy has tried, in any run.
  Index trials() const { return trials_; }

  // Replaces the problem's choice, or with none removes it.
  Status set_choice(const std::optional<Choice>& choice, const std::optional<Search>& search = {});

  // The first failure of the store, which ends all tuning.
  const Status& store_status() const { return store_status_; }

 private:
  void note(const Config& config, const Trial& trial);

  Store* store_;
  Setup setup_;
  const Candidates* candidates_;
  std::string strategy_;
  Timestamp retry_before_;
  Timestamp opened_at_ = timestamp_now();
  std::map<std::string, Entry> entries_;
  std::vector<Config> retries_;
  double best_ = kForever;
  Index trials_ = 0;
  bool had_machine_fault_ = false;
  Status store_status_;
};

}  // namespace hone::internal
