// A running worker, as the tuner sees it. It is killed, with any compiler that its driver started,
// when this goes.
#pragma once

#include <memory>

#include "kernels/core/child_process.hpp"
#include "results/trial.hpp"
#include "tuner/worker/channel.hpp"

namespace hone::internal {

// What became of a request.
struct Reply {
  Outcome outcome = Outcome::ok;
  std::string error;
  Message fields;

  void blame_machine(std::string_view why) { error += fmt::format("; {}: {}", kMachineFault, why); }
  bool is_machine_fault() const { return internal::is_machine_fault(outcome, error); }
};

class WorkerProcess {
 public:
  // `command` is a program that calls serve_tuner(), and its arguments. The worker dies when the
  // calling thread ends.
  static Result<std::unique_ptr<WorkerProcess>> start(std::vector<std::string> command);

  explicit WorkerProcess(ChildProcess child) : child_(std::move(child)) {}

  // Lets every other process go first.
  void lower_priority() const;

  // One at a time. A worker that takes over `timeout` seconds is killed.
  void send(const Message& request, double timeout);

  // Waits up to `seconds` for the request to end: in an answer, a crash or its timeout.
  std::optional<Reply> poll(double seconds);
  bool is_alive() const { return child_.id() != 0; }

 private:
  Reply time_out();

  ChildProcess child_;
  Channel channel_{child_.connection(0)};
  std::string verb_;
  double timeout_ = 0;
  double elapsed_ = 0;
  double polled_at_ = 0;
  std::optional<double> queued_at_half_time_;
};

}  // namespace hone::internal
