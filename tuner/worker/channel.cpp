#include "tuner/worker/channel.hpp"

#include <poll.h>
#include <sys/socket.h>
#include <unistd.h>

#include <algorithm>
#include <array>
#include <cerrno>
#include <cmath>

#include "kernels/core/text.hpp"

namespace hone::internal {
namespace {

constexpr char kFieldEnd = '\0';
constexpr char kMessageEnd = '\x1e';

}  // namespace

Channel::~Channel() { close(descriptor_); }

void Channel::send(const Message& message) {
  std::string bytes;
  for (std::string field : message) {
    std::ranges::replace_if(field, [](char c) { return c == kFieldEnd || c == kMessageEnd; }, ' ');
    bytes += field + kFieldEnd;
  }
  bytes.back() = kMessageEnd;
  for (std::string_view rest = bytes; !rest.empty();) {
    const ssize_t sent = ::send(descriptor_, rest.data(), rest.size(), MSG_NOSIGNAL);
    if (sent < 0 && errno != EINTR) return;
    rest.remove_prefix(std::max<ssize_t>(sent, 0));
  }
}

// Each side waits for a reply before it sends again, so no bytes follow a message's end.
std::optional<Message> Channel::receive(double seconds) {
  pollfd watched{descriptor_, POLLIN, 0};
  int wait = static_cast<int>(std::ceil(std::max(seconds, 0.0) * 1000));
  for (; !received_.ends_with(kMessageEnd); wait = 0) {
    if (is_closed_ || poll(&watched, 1, wait) <= 0) return std::nullopt;
    std::array<char, 4096> piece{};
    const ssize_t count = read(descriptor_, piece.data(), piece.size());
    is_closed_ = count == 0 || (count < 0 && errno != EINTR);
    received_.append(piece.data(), std::max<ssize_t>(count, 0));
  }
  received_.pop_back();
  const std::vector<std::string_view> fields = split(received_, kFieldEnd);
  Message message(fields.begin(), fields.end());
  received_.clear();
  return message;
}

}  // namespace hone::internal
