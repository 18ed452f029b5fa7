#include "tuner/search/proposal_queue.hpp"

#include <algorithm>

namespace hone::internal {

ProposalQueue::ProposalQueue(const SearchTask& task, const TrialLog& log)
    : task_(task),
      log_(log),
      strategy_(make_strategy(task.search.strategy, *task.candidates, task.similar,
                              task.seed ^ static_cast<std::uint64_t>(id_of(task.key())))) {}

// The default is timed before anything in the queue.
void ProposalQueue::push(const Config& config) {
  if (config == task_.candidates->default_config() || std::ranges::count(queue_, config) > 0)
    return;
  queue_.push_back(config);
  task_.tester->queue(config);
}

void ProposalQueue::refill() {
  std::erase_if(queue_, [&](const Config& each) { return log_.find(each) != nullptr; });
  const Index untimed_default = log_.find(task_.candidates->default_config()) == nullptr ? 1 : 0;
  while (queue_.size() < task_.tester->queue_length() && !is_space_exhausted_ &&
         log_.trials() + std::ssize(queue_) + untimed_default < task_.search.trial_limit) {
    const std::optional<Config> config = strategy_->propose();
    is_space_exhausted_ = !config;
    if (config) push(*config);
  }
}

Result<Config> ProposalQueue::pop() {
  // The first few are taken in order, so that a sweep's first trial of a variant is its default.
  const std::size_t eligible = popped_++ < task_.candidates->entries().size() ? 1 : queue_.size();
  HONE_ASSIGN(const std::size_t place, task_.tester->first_compiled({queue_.data(), eligible}));
  Config config = std::move(queue_[place]);
  queue_.erase(queue_.begin() + static_cast<Index>(place));
  return config;
}

Index ProposalQueue::remaining() const {
  return std::min(task_.search.trial_limit - log_.trials(),
                  strategy_->remaining().value_or(Search::kNoLimit));
}

}  // namespace hone::internal
