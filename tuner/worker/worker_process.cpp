#include "tuner/worker/worker_process.hpp"

#include <sys/resource.h>

#include <algorithm>
#include <cstring>

#include "tuner/worker/machine_state.hpp"
#include "tuner/worker/timing.hpp"

namespace hone::internal {
namespace {

// After a longer gap between two polls, the whole job or machine was probably suspended.
constexpr double kLongestGap = 1;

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
  return fmt::format("the worker exited with status {}", exit->status);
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
  elapsed_ = 0;
  polled_at_ = monotonic_seconds();
  queued_at_half_time_.reset();
  channel_.send(request);
}

std::optional<Reply> WorkerProcess::poll(double seconds) {
  if (const std::optional<Message> answer = channel_.receive(seconds)) {
    return Reply{outcome_of(*answer), answer->text("error"), *answer};
  }
  if (channel_.is_closed()) return Reply{Outcome::crashed, crash_message(child_.kill())};
  const double before = std::exchange(polled_at_, monotonic_seconds());
  elapsed_ += std::min(polled_at_ - before, kLongestGap);
  if (elapsed_ > timeout_ / 2 && !queued_at_half_time_) {
    queued_at_half_time_ = ProcessState::of(child_.id()).queued_seconds;
  }
  if (elapsed_ < timeout_) return std::nullopt;
  return time_out();
}

Reply WorkerProcess::time_out() {
  const ProcessState state = ProcessState::of(child_.id());
  child_.kill();
  const bool runs = verb_ == "measure" || verb_ == "race" || verb_ == "verify";
  const char* doing = runs ? "running" : (verb_ == "compile" ? "compiling" : "preparing");
  Reply reply{Outcome::timeout, fmt::format("{} took over {:.3g} s", doing, timeout_)};
  if (state.is_stopped) {
    reply.blame_machine("the worker was stopped");
  } else if (state.queued_seconds - queued_at_half_time_.value_or(0) > timeout_ / 4) {
    reply.blame_machine("the worker was mostly waiting for a core");
  }
  return reply;
}

}  // namespace hone::internal
