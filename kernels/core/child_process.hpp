// The one way in which hone starts a process. No shell sees its words.
#pragma once

#include <sys/types.h>

#include <optional>
#include <string>
#include <utility>
#include <vector>

#include "kernels/core/error.hpp"

namespace hone::internal {

// A file descriptor, which is closed when this goes.
class Descriptor {
 public:
  explicit Descriptor(int number = -1) : number_(number) {}
  Descriptor(Descriptor&& other) noexcept : number_(std::exchange(other.number_, -1)) {}
  Descriptor& operator=(Descriptor&& other) noexcept {
    std::swap(number_, other.number_);
    return *this;
  }
  ~Descriptor();

  int number() const { return number_; }

 private:
  int number_;
};

struct ChildOptions {
  std::vector<std::string> command;      // A program without a '/' is sought on the PATH.
  std::vector<std::string> environment;  // "NAME=value", over this process's own.
  std::string input;                     // A file for its standard input. Empty for this process's.

  // The child's descriptors that lead to this process: pipes for standard output and error, which
  // a script may open by name, and sockets for the rest.
  std::vector<int> connected;

  // It leads a process group, which Ctrl-C doesn't reach and which is killed as a whole, and its
  // standard output goes to standard error.
  bool is_detached = false;
};

struct ChildExit {
  int status = 0;
  int signal = 0;  // Not zero if one ended it.
};

// The process is killed when this goes.
class ChildProcess {
 public:
  // A program that can't start is Code::bad_input.
  static Result<ChildProcess> start(ChildOptions options);

  ChildProcess(ChildProcess&& other) noexcept
      : id_(std::exchange(other.id_, 0)),
        is_detached_(other.is_detached_),
        connections_(std::move(other.connections_)) {}
  ChildProcess& operator=(ChildProcess&&) = delete;
  ~ChildProcess() { kill(); }

  pid_t id() const { return id_; }

  // This end of a descriptor, by its place in ChildOptions::connected.
  int connection(std::size_t place) const { return connections_[place].number(); }

  ChildExit wait();

  // Kills it if it still runs. Nothing if it has been waited for, or is stuck in a driver.
  std::optional<ChildExit> kill();

 private:
  ChildProcess() = default;

  pid_t id_ = 0;
  bool is_detached_ = false;
  std::vector<Descriptor> connections_;
};

// Writes all of `bytes` to a socket. A peer that has gone shows in the next read.
void send_all(int socket, std::string_view bytes);

}  // namespace hone::internal
