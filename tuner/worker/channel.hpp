// Messages between the tuner and a worker, over a socket of their own, since drivers print to the
// standard streams.
#pragma once

#include <fmt/core.h>

#include <cstdlib>
#include <map>
#include <optional>
#include <string>
#include <vector>

namespace hone::internal {

inline constexpr int kWorkerDescriptor = 3;

// Named fields, each with any number of values. One that is missing reads as empty, or as zero.
class Message {
 public:
  Message& add(const std::string& name, const std::string& value) {
    fields_.emplace(name, value);
    return *this;
  }
  template <typename Number>
    requires std::is_arithmetic_v<Number>
  Message& add(const std::string& name, Number value) {
    return add(name, fmt::format("{}", +value));
  }

  std::string text(const std::string& name) const;
  double number(const std::string& name) const { return std::strtod(text(name).c_str(), nullptr); }
  bool flag(const std::string& name) const { return number(name) != 0; }
  std::vector<std::string> texts(const std::string& name) const;
  std::vector<double> numbers(const std::string& name) const;

 private:
  friend class Channel;
  std::multimap<std::string, std::string> fields_;
};

class Channel {
 public:
  // The socket outlives this.
  explicit Channel(int socket) : socket_(socket) {}

  // A peer that has gone shows in the next receive().
  void send(const Message& message) const;

  // Waits up to `seconds` for more bytes, and gives a message if they complete one.
  std::optional<Message> receive(double seconds);
  bool is_closed() const { return is_closed_; }

 private:
  int socket_;
  std::string received_;
  bool is_closed_ = false;
};

}  // namespace hone::internal
