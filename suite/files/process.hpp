// Running another program to its end. No shell sees its words.
#pragma once

#include <functional>
#include <iosfwd>
#include <string>
#include <vector>

#include "kernels/core/error.hpp"

namespace hone::internal {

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
