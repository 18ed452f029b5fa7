#include "tuner/worker/compiler_pool.hpp"

#include "tuner/worker/worker.hpp"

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
    const std::optional<Reply> reply = compiler.process->poll(0);
    if (!reply) return true;
    // A driver may allow only so many processes.
    if (!compiler.is_open && reply->outcome != Outcome::ok) return false;
    if (reply->outcome == Outcome::timeout && !reply->is_machine_fault()) {
      timed_out_.insert(compiler.config);
    }
    pending_.erase(compiler.config);
    compiler =
        compiler.process->is_alive() ? Compiler{std::move(compiler.process), true} : Compiler{};
  }
  if (queue_.empty()) return true;
  if (compiler.process == nullptr) {
    Result<std::unique_ptr<WorkerProcess>> process = WorkerProcess::start(command_);
    if (!process) return false;
    compiler.process = *std::move(process);
    compiler.process->lower_priority();
    compiler.process->send(open_request_, timeout_);
  } else {
    compiler.config = std::move(queue_.front());
    queue_.pop_front();
    const std::string& job = compiler.config;
    const std::size_t end = job.find('\n');
    compiler.process->send(request_to("compile")
                               .add("problem", end != job.npos ? job.substr(0, end) : problem_)
                               .add("config", job.substr(end != job.npos ? end + 1 : 0)),
                           timeout_);
  }
  compiler.is_busy = true;
  return true;
}

}  // namespace hone::internal
