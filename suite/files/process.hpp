// Running another program to its end, and reading what it prints.
#pragma once

#include <array>
#include <functional>
#include <istream>
#include <string>
#include <vector>

#include "kernels/core/child_process.hpp"

namespace hone::internal {

// What a child writes to one of its pipes, which outlives this.
class PipeStream : private std::streambuf, public std::istream {
 public:
  explicit PipeStream(int pipe) : std::istream(this), pipe_(pipe) {}

 private:
  int underflow() override;

  int pipe_;
  std::array<char, 4096> buffer_{};
};

struct Process {
  std::vector<std::string> command;  // A program without a '/' is sought on the PATH.
  std::string input = "/dev/null";

  // If this fails, the program is killed. Without it, the output is kept in `output`.
  std::function<Status(std::istream&)> read_output;

  // Called on another thread, for each line of standard error.
  std::function<void(const std::string&)> on_error_line;

  // Gives the exit status, or 128 and the signal. A program that can't start is Code::bad_input.
  Result<int> run();

  std::string output;
  std::string last_words;  // The last line of standard error.
};

// The command that starts this program afresh.
std::vector<std::string> own_command();

}  // namespace hone::internal
