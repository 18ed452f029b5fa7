// A running worker, as the tuner sees it. It is killed, with any compiler that its driver started,
// when this goes.
#pragma once

#include <sys/types.h>

#include <memory>
#include <string>
#include <vector>

#include "kernels/core/error.hpp"
#include "tuner/worker/channel.hpp"

namespace hone::internal {

class WorkerProcess {
 public:
  // `command` is a program that calls serve_tuner(), and its arguments. The worker dies when the
  // calling thread ends.
  static Result<std::unique_ptr<WorkerProcess>> start(std::vector<std::string> command);

  WorkerProcess(pid_t id, int descriptor) : id_(id), channel_(descriptor) {}
  WorkerProcess(const WorkerProcess&) = delete;
  WorkerProcess& operator=(const WorkerProcess&) = delete;
  ~WorkerProcess() { end(); }

  Channel& channel() { return channel_; }

  // Lets every other process go first.
  void lower_priority() const;

  // Kills it if it still runs, and says how it ended: "Segmentation fault".
  std::string end();

 private:
  pid_t id_;
  Channel channel_;
};

}  // namespace hone::internal
