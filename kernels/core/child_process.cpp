#include "kernels/core/child_process.hpp"

#include <fcntl.h>
#include <spawn.h>
#include <sys/socket.h>
#include <sys/wait.h>
#include <unistd.h>

#include <algorithm>
#include <array>
#include <cerrno>
#include <chrono>
#include <csignal>
#include <cstring>
#include <thread>

namespace hone::internal {
namespace {

// A process that is stuck inside a driver may never be reaped, and must not hang its parent.
constexpr int kMostReapingMilliseconds = 5000;

std::vector<char*> null_terminated(std::vector<std::string>& words) {
  std::vector<char*> pointers(words.size() + 1);
  for (std::size_t i = 0; i < words.size(); ++i) pointers[i] = words[i].data();
  return pointers;
}

void add_own_environment(std::vector<std::string>& settings) {
  const std::vector<std::string> given = settings;
  for (char** each = environ; *each != nullptr; ++each) {
    const std::string_view name(*each, std::strcspn(*each, "=") + 1);
    const auto replaces = [&](const std::string& setting) { return setting.starts_with(name); };
    if (std::ranges::none_of(given, replaces)) settings.emplace_back(*each);
  }
}

ChildExit exit_of(int status) {
  return WIFSIGNALED(status) ? ChildExit{0, WTERMSIG(status)} : ChildExit{WEXITSTATUS(status), 0};
}

}  // namespace

Descriptor::~Descriptor() {
  if (number_ >= 0) close(number_);
}

Result<ChildProcess> ChildProcess::start(ChildOptions options) {
  ChildProcess child;
  child.is_detached_ = options.is_detached;
  std::vector<Descriptor> theirs;
  for (const int number : options.connected) {
    std::array<int, 2> ends{};
    const int made = number == STDOUT_FILENO || number == STDERR_FILENO
                         ? pipe2(ends.data(), O_CLOEXEC)
                         : socketpair(AF_UNIX, SOCK_STREAM | SOCK_CLOEXEC, 0, ends.data());
    if (made != 0) return failure("can't start {}: {}", options.command[0], std::strerror(errno));
    child.connections_.emplace_back(ends[0]);
    theirs.emplace_back(ends[1]);
  }
  add_own_environment(options.environment);
  const std::vector<char*> arguments = null_terminated(options.command);
  const std::vector<char*> environment = null_terminated(options.environment);

  posix_spawn_file_actions_t actions;
  posix_spawn_file_actions_init(&actions);
  posix_spawnattr_t attributes;
  posix_spawnattr_init(&attributes);
  for (std::size_t i = 0; i < theirs.size(); ++i) {
    posix_spawn_file_actions_adddup2(&actions, theirs[i].number(), options.connected[i]);
  }
  if (!options.input.empty()) {
    posix_spawn_file_actions_addopen(&actions, STDIN_FILENO, options.input.c_str(), O_RDONLY, 0);
  }
  if (options.is_detached) {
    posix_spawn_file_actions_adddup2(&actions, STDERR_FILENO, STDOUT_FILENO);
    posix_spawnattr_setflags(&attributes, POSIX_SPAWN_SETPGROUP);
  }
  pid_t id = 0;
  const int error =
      posix_spawnp(&id, arguments[0], &actions, &attributes, arguments.data(), environment.data());
  posix_spawnattr_destroy(&attributes);
  posix_spawn_file_actions_destroy(&actions);
  if (error != 0) return bad_input("can't start {}: {}", options.command[0], std::strerror(error));
  child.id_ = id;
  return child;
}

ChildExit ChildProcess::wait() {
  int status = 0;
  while (waitpid(id_, &status, 0) < 0 && errno == EINTR) continue;
  id_ = 0;
  return exit_of(status);
}

std::optional<ChildExit> ChildProcess::kill() {
  if (id_ == 0) return std::nullopt;
  const pid_t id = std::exchange(id_, 0);
  ::kill(is_detached_ ? -id : id, SIGKILL);
  int status = 0;
  for (int milliseconds = 0; waitpid(id, &status, WNOHANG) == 0; ++milliseconds) {
    if (milliseconds == kMostReapingMilliseconds) return std::nullopt;
    std::this_thread::sleep_for(std::chrono::milliseconds(1));
  }
  return exit_of(status);
}

void send_all(int socket, std::string_view bytes) {
  while (!bytes.empty()) {
    const ssize_t sent = send(socket, bytes.data(), bytes.size(), MSG_NOSIGNAL);
    if (sent < 0 && errno != EINTR) return;
    bytes.remove_prefix(std::max<ssize_t>(sent, 0));
  }
}

}  // namespace hone::internal
