// The device's end of --target. What it stores goes to the host at once, so a connection that drops
// loses a second's work at most.
//
// All that comes back is in the standard output, among the command's own text, as frames:
// kFrameMark, a kind, a space, a number and a newline. For "rows" or a file's name, that many bytes
// follow. For "exit", it is the status. "begin" comes before the command starts.
#pragma once

#include <string_view>

#include "results/store.hpp"
#include "suite/cli/command.hpp"

namespace hone::internal {

inline constexpr std::string_view kFrameMark = "\036hone ";

// It does nothing unless the host has passed its option.
class Relay {
 public:
  Option option() { return {"--relay", "", "", &is_on_}; }
  bool is_on() const { return is_on_; }

  // The store outlives every later call. From here on, the process ends with its connection.
  Status watch(Store& store);

  Status send();

  // Unless it has just done so. An error waits for the next send().
  void send_if_due();

 private:
  bool is_on_ = false;
  Store* store_ = nullptr;
  double sent_at_ = 0;
  Status status_;
};

}  // namespace hone::internal
