// Workers that compile queued configs into the program cache while the GPU times others. It is only
// a head start: a config that fails here fails again in its trial, which records why.
#pragma once

#include <deque>
#include <memory>
#include <set>
#include <string>
#include <vector>

#include "tuner/worker/worker_process.hpp"

namespace hone::internal {

class CompilerPool {
 public:
  CompilerPool(std::vector<std::string> command, Message open_request, int size, double timeout);

  std::size_t size() const { return compilers_.size(); }

  // Forgets what was queued for another problem.
  void select(const std::string& problem);
  const std::string& problem() const { return problem_; }
  void queue(const std::string& config);

  // For a network, whose steps are of many problems.
  void queue(const std::string& problem, const std::string& config) {
    queue(problem + '\n' + config);
  }
  bool is_idle() const { return pending_.empty(); }

  // Collects what has finished and hands out more. It never waits.
  void advance();

  bool is_pending(const std::string& config) const { return pending_.contains(config); }
  bool timed_out(const std::string& config) const { return timed_out_.contains(config); }

 private:
  struct Compiler {
    std::unique_ptr<WorkerProcess> process;
    bool is_open = false;
    bool is_busy = false;
    std::string config;  // Empty while it opens the device, or finishes for an earlier problem.
  };

  // Whether it can go on serving.
  bool advance(Compiler& compiler);

  std::vector<std::string> command_;
  Message open_request_;
  double timeout_;
  std::vector<Compiler> compilers_;
  std::string problem_;
  std::deque<std::string> queue_;
  std::set<std::string> pending_;  // Queued or being compiled.
  std::set<std::string> handled_;  // Pending, or once was.
  std::set<std::string> timed_out_;
};

}  // namespace hone::internal
