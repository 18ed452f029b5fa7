#include "tuner/worker/worker_process.hpp"

#include <sys/resource.h>

#include <cstring>

#include "tuner/worker/timing.hpp"

namespace hone::internal {
namespace {

Outcome outcome_of(const Message& answer) {
  switch (static_cast<Code>(static_cast<int>(answer.number("code")))) {
    case Code::ok:
      return Outcome::ok;
    case Code::wrong_output:
      return Outcome::wrong;
    case Code::unavailable:
      return Outcome::lost_device;
    default:
      return answer.text("error") == Stopwatch::kZeroTime ? Outcome::zero_time : Outcome::failed;
  }
}

std::string crash_message(const std::optional<ChildExit>& exit) {
  if (!exit) return "the worker ended: stuck in the driver";
  if (exit->signal != 0) return fmt::format("the worker ended: {}", strsignal(exit->signal));
  return fmt::format("the worker ended: exit status {}", exit->status);
}

}  // namespace

Result<std::unique_ptr<WorkerProcess>> WorkerProcess::start(std::vector<std::string> command) {
  // What a driver prints must not mix with results, and Ctrl-C would look like a candidate's crash.
  Result<ChildProcess> child = ChildProcess::start(
      {.command = std::move(command), .connected = {kWorkerDescriptor}, .is_detached = true});
  if (!child) return failure("a worker: {}", child.status().message());
  return std::make_unique<WorkerProcess>(*std::move(child));
}

void WorkerProcess::lower_priority() const { setpriority(PRIO_PGRP, child_.id(), 19); }

void WorkerProcess::send(const Message& request, double timeout) {
  verb_ = request.text("verb");
  timeout_ = timeout;
  sent_at_ = monotonic_seconds();
  channel_.send(request);
}

std::optional<Reply> WorkerProcess::poll(double seconds) {
  if (const std::optional<Message> answer = channel_.receive(seconds)) {
    return Reply{outcome_of(*answer), answer->text("error"), *answer};
  }
  if (channel_.is_closed()) return Reply{Outcome::crashed, crash_message(child_.kill())};
  if (monotonic_seconds() - sent_at_ < timeout_) return std::nullopt;
  child_.kill();
  const char* doing =
      verb_ == "measure" ? "running" : (verb_ == "compile" ? "compiling" : "preparing");
  return Reply{Outcome::timeout, fmt::format("{} took over {:.3g} s", doing, timeout_)};
}

}  // namespace hone::internal
