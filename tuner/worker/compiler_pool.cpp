#include "tuner/worker/compiler_pool.hpp"

#include "tuner/worker/timing.hpp"

namespace hone::internal {

CompilerPool::CompilerPool(std::vector<std::string> command, Message open_request, int size,
                           double timeout)
    : command_(std::move(command)),
      open_request_(std::move(open_request)),
      timeout_(timeout),
      compilers_(size) {}

void CompilerPool::select(const std::string& problem) {
  if (problem == problem_) return;
  problem_ = problem;
  handled_.clear();
  queue_.clear();
  pending_.clear();
  timed_out_.clear();
  for (Compiler& compiler : compilers_) compiler.config.clear();
}

void CompilerPool::queue(const std::string& config) {
  if (!handled_.insert(config).second) return;
  pending_.insert(config);
  queue_.push_back(config);
  advance();
}

void CompilerPool::advance() {
  for (auto compiler = compilers_.begin(); compiler != compilers_.end();) {
    compiler = advance(*compiler) ? compiler + 1 : compilers_.erase(compiler);
  }
  if (!compilers_.empty()) return;
  queue_.clear();
  pending_.clear();
}

bool CompilerPool::advance(Compiler& compiler) {
  if (compiler.is_busy) {
    Channel& channel = compiler.process->channel();
    const std::optional<Message> reply = channel.receive(0);
    if (!reply && !channel.is_closed() && monotonic_seconds() < compiler.deadline) return true;
    // A driver may allow only so many processes.
    if (!compiler.is_open && (!reply || reply->front() != "0")) return false;
    if (!reply && !channel.is_closed()) timed_out_.insert(compiler.config);
    pending_.erase(compiler.config);
    compiler = reply ? Compiler{std::move(compiler.process), true} : Compiler{};
  }
  if (queue_.empty()) return true;
  if (compiler.process == nullptr) {
    Result<std::unique_ptr<WorkerProcess>> process = WorkerProcess::start(command_);
    if (!process) return false;
    compiler.process = *std::move(process);
    compiler.process->lower_priority();
    compiler.process->channel().send(open_request_);
  } else {
    compiler.config = std::move(queue_.front());
    queue_.pop_front();
    compiler.process->channel().send({"compile", problem_, compiler.config});
  }
  compiler.is_busy = true;
  compiler.deadline = monotonic_seconds() + timeout_;
  return true;
}

}  // namespace hone::internal
