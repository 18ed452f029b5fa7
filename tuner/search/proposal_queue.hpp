// The configs to try next: as many of the strategy's proposals as the tester can compile ahead.
#pragma once

#include <memory>

#include "tuner/search/search_task.hpp"
#include "tuner/search/strategy.hpp"
#include "tuner/search/trial_log.hpp"

namespace hone::internal {

class ProposalQueue {
 public:
  // Both outlive this.
  ProposalQueue(const SearchTask& task, const TrialLog& log);

  void observe(const Config& config, double seconds) { strategy_->observe(config, seconds); }
  void push(const Config& config);

  // Drops what has been tried meanwhile, and tops up, within the limit on trials.
  void refill();
  bool empty() const { return queue_.empty(); }
  bool is_space_exhausted() const { return is_space_exhausted_; }

  // Waits for a config to compile, and takes it.
  Result<Config> pop();

  // The most trials that are still to come.
  Index remaining() const;

 private:
  const SearchTask& task_;
  const TrialLog& log_;
  std::unique_ptr<Strategy> strategy_;
  std::vector<Config> queue_;
  std::size_t popped_ = 0;
  bool is_space_exhausted_ = false;
};

}  // namespace hone::internal
