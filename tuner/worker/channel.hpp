// Messages between the tuner and a worker, over a socket of their own, since drivers print to the
// standard streams.
#pragma once

#include <optional>
#include <string>
#include <vector>

namespace hone::internal {

// A request is a verb and its arguments. A reply is a Code's number, then values or a message.
using Message = std::vector<std::string>;

inline constexpr int kWorkerDescriptor = 3;

class Channel {
 public:
  explicit Channel(int descriptor) : descriptor_(descriptor) {}
  Channel(const Channel&) = delete;
  Channel& operator=(const Channel&) = delete;
  ~Channel();

  // A peer that has gone shows in the next receive().
  void send(const Message& message);

  // Waits up to `seconds` for more bytes, and gives a message if they complete one.
  std::optional<Message> receive(double seconds);
  bool is_closed() const { return is_closed_; }

 private:
  int descriptor_;
  std::string received_;
  bool is_closed_ = false;
};

}  // namespace hone::internal
