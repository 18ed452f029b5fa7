#include "tuner/worker/worker_process.hpp"

#include <spawn.h>
#include <sys/resource.h>
#include <sys/socket.h>
#include <sys/wait.h>
#include <unistd.h>

#include <array>
#include <cerrno>
#include <chrono>
#include <csignal>
#include <cstring>
#include <thread>
#include <utility>

namespace hone::internal {

Result<std::unique_ptr<WorkerProcess>> WorkerProcess::start(std::vector<std::string> command) {
  std::array<int, 2> ends{};
  if (socketpair(AF_UNIX, SOCK_STREAM | SOCK_CLOEXEC, 0, ends.data()) != 0) {
    return failure("can't make a socket for a worker: {}", std::strerror(errno));
  }
  std::vector<char*> arguments(command.size() + 1);
  for (std::size_t i = 0; i < command.size(); ++i) arguments[i] = command[i].data();

  // What a driver prints must not mix with results. A process group of its own keeps Ctrl-C from
  // reaching the worker, where it would look like a candidate's crash.
  posix_spawn_file_actions_t actions;
  posix_spawn_file_actions_init(&actions);
  posix_spawn_file_actions_adddup2(&actions, ends[1], kWorkerDescriptor);
  posix_spawn_file_actions_adddup2(&actions, STDERR_FILENO, STDOUT_FILENO);
  posix_spawnattr_t attributes;
  posix_spawnattr_init(&attributes);
  posix_spawnattr_setflags(&attributes, POSIX_SPAWN_SETPGROUP);
  pid_t id = 0;
  const int error =
      posix_spawnp(&id, arguments[0], &actions, &attributes, arguments.data(), environ);
  posix_spawnattr_destroy(&attributes);
  posix_spawn_file_actions_destroy(&actions);
  close(ends[1]);
  if (error == 0) return std::make_unique<WorkerProcess>(id, ends[0]);
  close(ends[0]);
  return failure("can't start the worker {}: {}", command[0], std::strerror(error));
}

void WorkerProcess::lower_priority() const { setpriority(PRIO_PGRP, id_, 19); }

std::string WorkerProcess::end() {
  if (id_ == 0) return {};
  const pid_t id = std::exchange(id_, 0);
  kill(-id, SIGKILL);
  // A process that is stuck inside a driver may never be reaped, and must not hang the tuner.
  int status = 0;
  for (int milliseconds = 0; waitpid(id, &status, WNOHANG) == 0; ++milliseconds) {
    if (milliseconds == 5000) return "stuck in the driver";
    std::this_thread::sleep_for(std::chrono::milliseconds(1));
  }
  return WIFSIGNALED(status) ? std::string(strsignal(WTERMSIG(status)))
                             : fmt::format("exit status {}", WEXITSTATUS(status));
}

}  // namespace hone::internal
